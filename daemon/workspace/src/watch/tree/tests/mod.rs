//! Tests of a tree on real files and with real git.

mod cases;
mod random;

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use super::{Tree, TreeChange};

struct Project {
    home: TempDir,
    root: PathBuf,
}

impl Project {
    fn new(script: &str) -> Self {
        let home = TempDir::new().unwrap();
        let root = home.path().canonicalize().unwrap().join("project");
        std::fs::create_dir(&root).unwrap();
        let settings = "[user]\nname = A\nemail = a@example.com\n[protocol \"file\"]\nallow = always\n[gc]\nauto = 0\n";
        std::fs::write(home.path().join(".gitconfig"), settings).unwrap();
        let project = Self { home, root };
        project.run(script);
        project
    }

    /// In the script, `commit` commits all files. It dates the index ahead, so that no file is as new as the index.
    fn run(&self, script: &str) {
        let commit =
            "commit() { git add -A; git commit -qm change; touch -t 209901010000 $(git rev-parse --git-path index); }";
        let mut shell = Command::new("sh");
        shell.args(["-ec", &format!("{commit}\n{script}")]).current_dir(&self.root).env_clear();
        shell.env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.home.path());
        let output = shell.env("GIT_CONFIG_NOSYSTEM", "1").output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    }

    fn folder(&self) -> PathBuf {
        self.home.path().join("data/trees/one")
    }

    async fn open(&self, is_watched: bool) -> Tree {
        let tree = Tree::open(&self.root, &self.folder(), CLASSES).await.unwrap();
        if !is_watched {
            tree.state().lock().scanner.stop_watching();
        }
        tree
    }
}

const CLASSES: super::PathClasses = super::PathClasses { is_excluded: is_secret, is_notable: |_| false };

fn is_secret(path: &Path) -> bool {
    path.ends_with(".env")
}

async fn take_all(tree: &Tree) -> Vec<(PathBuf, TreeChange)> {
    let mut changes = Vec::new();
    for path in tree.changed_paths().await {
        changes.extend(tree.take(&path).await.map(|change| (path.strip_prefix(&tree.root).unwrap().into(), change)));
    }
    assert_eq!(tree.changed_paths().await, [] as [PathBuf; 0]);
    changes
}
