//! `run_test`: with `--prove`, the second pass can run a test on a scratch copy of the version under review.
//!
//! Each call gets a fresh copy. So the files and the command of one call are all that is needed to repeat its result.

use std::ffi::OsStr;
use std::fmt::Write;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_policy::{Confinement, Effect, Request, Verdict};
use vantage_protocol::{ApprovalMode, ComparisonTarget};
use vantage_workspace::blocking;
use vantage_workspace::git::{CommitFiles, FileKind};

use super::versions::Versions;
use crate::location::diff::{HIDDEN, KEY_FILE, is_key_file};

const CALL_LIMIT: usize = 24;
const COPY_LIMIT: u64 = 2 << 30;
/// A proof has this much of each file and of the end of the output.
const PROOF_BYTES: usize = 4000;
/// The command can change nothing in the real workspace.
const EFFECT: Effect = Effect::Shell(Confinement::ReadOnly);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// New files to write first.
    #[serde(default)]
    files: Vec<TestFile>,
    /// A bash command. It starts at the top of the copy.
    command: String,
    /// Seconds, 120 by default
    timeout: Option<f64>,
}

#[derive(Clone, Deserialize, JsonSchema)]
struct TestFile {
    path: String,
    content: String,
}

/// The proof of each call so far. A call that did not fail has none.
#[derive(Default)]
pub struct TestRuns(Mutex<Vec<Option<String>>>);

impl TestRuns {
    /// Calls are numbered from 1.
    pub fn proof(&self, number: usize) -> Option<String> {
        self.0.lock().get(number.checked_sub(1)?)?.clone()
    }

    pub fn tool(self: &Arc<Self>, versions: Arc<Versions>) -> Tool {
        let runs = self.clone();
        let description = "Runs a command on a fresh copy of the new version, with no network.";
        Tool::new("run_test", description, move |arguments: Arguments, context| {
            if runs.0.lock().len() >= CALL_LIMIT {
                return Err(ToolError("That is enough tests. Submit your verdicts.".into()));
            }
            // The user's rules and hooks for `bash` apply to the command.
            let call = json!({ "command": arguments.command });
            let fields = call.as_object().cloned().unwrap_or_default();
            let request =
                Request { tool: "bash", arguments: &fields, effect: EFFECT, accesses: &[], mode: ApprovalMode::Ask };
            if let Verdict::Ask(concern) = context.run_context.gate.judge(&request) {
                return Err(ToolError(format!(
                    "This needs the user's approval, since {concern}. A review cannot ask."
                )));
            }
            let title = format!("$ {}", arguments.command);
            Ok(Plan::new(title, EFFECT, runs.clone().run(versions.clone(), arguments, context))
                .as_call_of("bash", call))
        })
    }

    async fn run(
        self: Arc<Self>,
        versions: Arc<Versions>,
        arguments: Arguments,
        context: ToolContext,
    ) -> Result<String, ToolError> {
        let Arguments { files, command, timeout } = arguments;
        let folder =
            tempfile::Builder::new().prefix("vantage-test").permissions(fs::Permissions::from_mode(0o700)).tempdir()?;
        let top = folder.path().canonicalize()?;
        let outcome = async {
            let copy = top.join("copy");
            let scratch = top.join("sandbox");
            [&copy, &scratch].into_iter().try_for_each(fs::create_dir)?;
            make_copy(versions, copy.clone(), files.clone()).await?;
            vantage_tools::run_in_copy(&context, &copy, &scratch, &command, timeout).await
        };
        let outcome = outcome.await;
        blocking(move || drop(folder)).await;
        let (ending, output) = outcome?;

        let has_failed = matches!(ending, Ok(code) if code != 0);
        let ending = ending.map_or_else(|cause| cause, |code| format!("exit code {code}"));
        let filter = context.run_context.filter();
        let mut proof = String::new();
        for TestFile { path, content } in &files {
            let content = filter.mask(content.trim_end());
            let _ = writeln!(proof, "=== {path}\n{}\n", &content[..content.floor_char_boundary(PROOF_BYTES)]);
        }
        let output = filter.mask(output.trim_end());
        let end = &output[output.ceil_char_boundary(output.len().saturating_sub(PROOF_BYTES))..];
        let _ = write!(proof, "$ {command}\n{end}\n({ending})");
        let mut runs = self.0.lock();
        runs.push(has_failed.then_some(proof));
        Ok(format!("Test {}: {ending}.\n{output}", runs.len()))
    }
}

/// Writes the files of the new version that the model may see, and then the test's own files.
async fn make_copy(versions: Arc<Versions>, top: PathBuf, tests: Vec<TestFile>) -> Result<(), ToolError> {
    let diff = &versions.diff;
    let (commit, working_files) = match &diff.comparison.target {
        ComparisonTarget::Commit { commit, .. } => (Some(CommitFiles::list(diff.root(), commit).await?), Vec::new()),
        ComparisonTarget::Worktree { .. } => (None, diff.working_files().await?),
    };
    blocking(move || {
        let mut copy = ScratchCopy { top, bytes: 0 };
        let is_shown = |path: &Path| {
            let excluded = path.to_str().and_then(|path| versions.changed(path)?.excluded);
            !matches!(excluded, Some(HIDDEN | KEY_FILE))
                && !versions.run_context.gate.hides(&versions.run_context.workspace.root().join(path))
        };
        if let Some(commit) = &commit {
            for (path, kind) in commit.under(Path::new("")).filter(|(path, _)| is_shown(path)) {
                commit.read(path).map_or(Ok(()), |content| copy.write(path, kind, &content))?;
            }
        }
        for path in working_files.iter().filter(|path| is_shown(Path::new(path))) {
            let unsaved = versions.diff.unsaved_text(path).map(|text| (FileKind::Plain, text.into()));
            if let Some((kind, content)) = unsaved.or_else(|| read_file(&versions.diff.root().join(path))) {
                copy.write(Path::new(path), kind, &content)?;
            }
        }
        for TestFile { path, content } in &tests {
            let path = versions.path(path).map_err(ToolError)?;
            if copy.top.join(&path).symlink_metadata().is_ok() {
                return Err(ToolError(format!("{path} exists already. Put the test in a new file.")));
            }
            copy.write(Path::new(&path), FileKind::Executable, content.as_bytes())?;
        }
        Ok(())
    })
    .await
}

/// Returns `None` for a file that is gone or is behind a link, and for a submodule.
fn read_file(path: &Path) -> Option<(FileKind, Vec<u8>)> {
    let folder = path.parent()?;
    let found = path.symlink_metadata().ok().filter(|_| folder.canonicalize().is_ok_and(|real| real == folder))?;
    if found.is_symlink() {
        return Some((FileKind::Link, path.read_link().ok()?.as_os_str().as_bytes().into()));
    }
    let kind = if found.permissions().mode() & 0o100 == 0 { FileKind::Plain } else { FileKind::Executable };
    Some((kind, fs::read(found.is_file().then_some(path)?).ok()?))
}

struct ScratchCopy {
    top: PathBuf,
    bytes: u64,
}

impl ScratchCopy {
    /// Never writes through a link, since the change under review chooses where its links lead.
    fn write(&mut self, relative: &Path, kind: FileKind, content: &[u8]) -> io::Result<()> {
        self.bytes += content.len() as u64;
        if self.bytes > COPY_LIMIT {
            return Err(io::Error::other("the project is over 2 GiB, which is too large to copy"));
        }
        if is_key_file(&String::from_utf8_lossy(&content[..content.len().min(200)])) {
            return Ok(());
        }
        let path = self.top.join(relative);
        if path.ancestors().take_while(|folder| *folder != self.top).any(Path::is_symlink) {
            return Err(io::Error::other(format!("{} is behind a link", relative.display())));
        }
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        if kind == FileKind::Link {
            return symlink(OsStr::from_bytes(content), path);
        }
        fs::write(&path, content)?;
        fs::set_permissions(path, fs::Permissions::from_mode(if kind == FileKind::Executable { 0o755 } else { 0o644 }))
    }
}
