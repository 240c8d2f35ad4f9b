//! The rules of a project as one commit has them. A review uses those of its base, so that the change under review
//! cannot instruct its own reviewer.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use vantage_agent::{Instruction, RunContext};
use vantage_protocol::Problem;
use vantage_workspace::blocking;
use vantage_workspace::git::{CommitFiles, ignored_among, listing_error};

use crate::rules::{AT_TOP_LEVEL, IN_ANY_FOLDER, Rules};

pub struct CommitRules {
    run_context: Arc<RunContext>,
    commit: CommitFiles,
    /// The rule files at the top of the workspace that git ignores, such as `CLAUDE.local.md`.
    ignored: Vec<String>,
}

impl CommitRules {
    /// `repository` has the commit. It need not be the workspace.
    pub async fn load(run_context: Arc<RunContext>, repository: &Path, commit: &str) -> Result<Arc<Self>, Problem> {
        let root = run_context.workspace.root();
        let on_disk = IN_ANY_FOLDER.iter().chain(&AT_TOP_LEVEL).filter(|name| root.join(name).is_file());
        let ignored = ignored_among(root, &on_disk.map(|name| (*name).into()).collect::<Vec<_>>()).await;
        let commit = CommitFiles::list(repository, commit).await.map_err(listing_error)?;
        Ok(Arc::new(Self { run_context, commit, ignored }))
    }

    /// The user's rules, and the commit's rules for these paths. `reader` is the tool that can read the commit's files.
    pub async fn for_paths(self: &Arc<Self>, paths: &[String], reader: &'static str) -> Vec<Instruction> {
        let root = self.run_context.workspace.root();
        let paths: Vec<PathBuf> = paths.iter().map(|path| root.join(path)).collect();
        let this = self.clone();
        let load = move || {
            let paths: Vec<_> = paths.iter().map(PathBuf::as_path).collect();
            let rules = Rules::of_commit(&this.run_context, &this.commit, &this.ignored, &paths);
            rules.instructions().map(|rule| Instruction { needs: rule.needs.and(Some(reader)), ..rule }).collect()
        };
        blocking(load).await
    }
}
