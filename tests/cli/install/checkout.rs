//! A repository with the plugin in it, and a user's clone. Scripts stand in for cargo and for the program's file.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tokio::process::Command;

use crate::support::{BINARY, Output, Sandbox};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
const FILES: [&str; 10] =
    ["lua", "plugin", "doc", "docs", "scripts", "build.lua", "Cargo.toml", "README.md", "CHANGELOG.md", "LICENSE"];

pub struct Checkout {
    /// Its project is the remote.
    pub sandbox: Sandbox,
    pub clone: PathBuf,
    /// First on PATH.
    pub bin: PathBuf,
}

impl Checkout {
    pub async fn new() -> Self {
        let sandbox = Sandbox::new().await;
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        succeed(sandbox.command("cp").arg("-R").args(FILES.map(|file| source.join(file))).arg(".")).await;
        sandbox.git(&["add", "."]).await;
        sandbox.git(&["commit", "-qm", "Release"]).await;
        let (clone, bin) = (sandbox.home.join("my plugins/vantage"), sandbox.home.join("bin"));
        let remote = format!("file://{}", sandbox.project.display());
        sandbox.git(&["clone", "-q", &remote, clone.to_str().unwrap()]).await;

        let checkout = Self { sandbox, clone, bin };
        let compiled = checkout.script("compiled", &format!("exec '{BINARY}' \"$@\" # compiled"));
        let progress = r"printf '    Building [=> ] 1/2\r   Compiling vantage\n' >&2";
        checkout.script("cargo", &format!("{progress}; cp '{}' target/release/vantage", compiled.display()));
        checkout
    }

    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let path = self.bin.join(name);
        fs::create_dir_all(&self.bin).unwrap();
        fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    /// With no `vantage` on its PATH.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let nvim = std::env::var_os("NVIM_BIN").and_then(|nvim| Some(Path::new(&nvim).parent()?.to_owned()));
        let inherited = std::env::var_os("PATH").unwrap();
        let inherited = std::env::split_paths(&inherited).filter(|folder| !folder.join("vantage").exists());
        let mut command = self.sandbox.command(program);
        command.env("PATH", std::env::join_paths([self.bin.clone()].into_iter().chain(nvim).chain(inherited)).unwrap());
        command
    }

    /// Publishes the remote's commit, and gives the archive.
    pub async fn release(&self) -> PathBuf {
        let program = self.script("released", &format!("exec '{BINARY}' \"$@\" # released"));
        let folder = self.sandbox.project.join(format!("releases/download/v{VERSION}"));
        succeed(self.command("bash").arg("scripts/dist.sh").args([program, folder])).await.trim().into()
    }

    /// A new commit, which the user pulls.
    pub async fn update(&self) {
        self.sandbox.git(&["commit", "-qm", "More", "--allow-empty"]).await;
        self.git(&["pull", "-q"]).await;
    }

    pub async fn git(&self, arguments: &[&str]) {
        self.sandbox.git(&[&["-C", self.clone.to_str().unwrap()], arguments].concat()).await;
    }

    pub fn program(&self) -> PathBuf {
        self.clone.join("target/release/vantage")
    }

    /// `released` or `compiled`.
    pub fn origin_of_program(&self) -> String {
        fs::read_to_string(self.program()).unwrap().split_whitespace().last().unwrap().into()
    }
}

pub async fn succeed(command: &mut Command) -> String {
    let output = Output::of(command).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    output.stdout
}
