//! Runs one command line that the gate has allowed, and reports its output and its changes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use vantage_agent::{ToolContext, ToolError};
use vantage_changes::{CommandInfo, CommandWatch};
use vantage_policy::CommandKind;
use vantage_workspace::process::{Launch, Process, find_program};

use super::excerpt::{excerpt, is_cut};
use super::jobs::Origin;
use super::sandbox::held::{Ending, Guard, Held};
use super::sandbox::{self, Explainer, Sandbox, explain};
use super::state::Shell;
use super::supervise::supervise;
use super::unsaved;

const BACKGROUND_JOBS: usize = 8;
/// How long the tool waits to see whether a background job fails at once.
const STARTUP_WAIT: Duration = Duration::from_millis(300);
const REPORT_LIMIT: u64 = 1 << 20;

/// Runs the command in `$1`. On exit, the shell writes its folder and variables to the side channel. The side channel
/// moves from descriptor 4 to 217, since scripts use descriptor 4 themselves.
const SCRIPT: &str = r#"exec 217>&4 4>&-; trap '{ set +x; } 2>/dev/null; printf "%s\0" "$PWD" >&217; /usr/bin/env -0 >&217' EXIT; eval "shift; $1""#;

/// These variables keep programs from waiting for a person.
pub const UNATTENDED: [(&str, &str); 8] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_SEQUENCE_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("TERM", "dumb"),
];

pub struct Command {
    pub line: String,
    pub title: String,
    pub folder: PathBuf,
    /// The conversation's next command starts in the folder where this one ends.
    pub keeps_folder: bool,
    pub timeout: Option<f64>,
    pub is_background: bool,
    pub kind: CommandKind,
    pub is_confined: bool,
    /// The user or a rule has accepted that undo cannot take back all of the command.
    pub may_lack_undo: bool,
    pub shell: Arc<Mutex<Shell>>,
    /// The shell that keeps the jobs. For a sub-agent, that is the shell of its parent.
    pub top_level_shell: Arc<Mutex<Shell>>,
    pub context: ToolContext,
}

/// What bash is started with, apart from the command line.
pub struct Startup<'a> {
    /// A script that runs the command line, which is in `$1`.
    pub script: &'a str,
    pub input: &'a str,
    /// With these variables, the command gets none of those that earlier commands have exported.
    pub own_variables: Option<BTreeMap<String, String>>,
    /// The user may be changing files while the command runs.
    pub is_beside_user: bool,
}

pub struct Started {
    pub process: Arc<Process>,
    /// The variables that the command began with.
    env: BTreeMap<String, String>,
    /// The file that the script has as descriptor 4.
    pub report: File,
    /// `None` if the command cannot change the workspace.
    watch: Option<CommandWatch>,
    explainer: Option<Arc<Explainer>>,
    guard: Option<Guard>,
}

impl Command {
    pub async fn run(self) -> Result<String, ToolError> {
        if !self.folder.is_dir() {
            return Err(ToolError(format!("{} is not a folder", self.context.workspace().show(&self.folder))));
        }
        if self.is_background && self.top_level_shell.lock().jobs.running() >= BACKGROUND_JOBS {
            return Err(ToolError(format!("{BACKGROUND_JOBS} jobs are running already. Stop one first")));
        }
        let caveat = unsaved::offer_to_save(&self.context).await?;
        let mut started =
            self.start(Startup { script: SCRIPT, input: "", own_variables: None, is_beside_user: false }).await?;
        if self.is_background {
            let startup = async { drop(tokio::time::timeout(STARTUP_WAIT, started.process.wait()).await) };
            self.guard_until(&mut started.guard, startup).await;
            if started.process.exit_code().is_none() {
                return Ok(self.continue_as_job(started).await + &caveat);
            }
        }
        self.wait(started, &caveat).await
    }

    pub async fn start(&self, startup: Startup<'_>) -> Result<Started, ToolError> {
        let Startup { script, input, own_variables, is_beside_user } = startup;
        let run_context = &self.context.run_context;
        let mut base = run_context.child_env();
        base.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
        let is_trusted_git = self.is_confined && sandbox::is_trusted_git(run_context, self.kind);
        if self.is_confined {
            sandbox::for_sandbox(&mut base, run_context, is_trusted_git);
        }
        let env = match own_variables {
            Some(own) => base.clone().into_iter().chain(own).collect(),
            None if is_trusted_git => base.clone(),
            None => self.shell.lock().env(base.clone(), self.is_confined),
        };
        // The client's PATH finds bash, since an earlier command may have broken the shell's PATH.
        let bash = find_program("bash", &base).ok_or_else(|| ToolError("there is no bash on PATH".into()))?;
        let watch = match self.is_confined && self.kind.only_looks {
            true => None,
            false => {
                Some(self.context.watch_command(CommandInfo { is_background: is_beside_user, ..self.info() }).await)
            }
        };
        let (mut arguments, explainer, guard) = match self.is_confined {
            true => {
                let Sandbox { wrapper, explainer, guard } = self.sandbox(&base, &env).await?;
                (wrapper, Some(explainer), guard)
            }
            false => (Vec::new(), None, None),
        };
        arguments.push(bash.into());
        arguments.extend(["--norc", "-c", script, "bash", &self.line].map(OsString::from));
        let report = tempfile::tempfile()?;
        let process = Process::start(Launch {
            arguments,
            folder: &self.folder,
            env: if self.is_confined { &base } else { &env },
            input,
            side_channel: Some(report.try_clone()?),
        })?;
        Ok(Started { process: process.into(), env, report, watch, explainer, guard })
    }

    async fn sandbox(
        &self,
        outer_env: &BTreeMap<String, String>,
        env: &BTreeMap<String, String>,
    ) -> Result<Sandbox, ToolError> {
        let scratch = self.shell.lock().scratch()?;
        let memory = self.shell.lock().sandbox.clone();
        Sandbox::build(sandbox::Request {
            run_context: self.context.run_context.clone(),
            memory,
            command: self.line.clone(),
            kind: self.kind,
            folder: self.folder.clone(),
            scratch,
            outer_env: outer_env.clone(),
            env: env.clone(),
            may_lack_undo: self.may_lack_undo,
        })
        .await
    }

    /// Git's files are read-only in the sandbox, so a commit during a confined command is the user's.
    fn info(&self) -> CommandInfo {
        CommandInfo { may_commit: !self.is_confined, ..self.context.command_info(&self.title) }
    }

    /// Waits for `supervision`, which must end the process. Returns its outcome, and names the files that have changed.
    pub async fn finish<T>(&self, started: &mut Started, supervision: impl Future<Output = T>) -> (T, String) {
        let Started { process, watch, guard, .. } = started;
        let (ending, ()) = tokio::join!(supervision, self.guard_until(guard, process.ended()));
        if let Some(guard) = guard {
            let held = guard.finish(Ending::Foreground).await;
            self.shell.lock().held.extend(held);
        }
        let changes = self.changes(watch.take()).await;
        if let Some(guard) = guard.take() {
            guard.restore_links().await;
        }
        (ending, changes)
    }

    async fn wait(&self, mut started: Started, caveat: &str) -> Result<String, ToolError> {
        let Self { shell, context, .. } = self;
        let process = started.process.clone();
        let (ending, mut changes) = self.finish(&mut started, supervise(&process, self.timeout, context)).await;
        let Started { env, mut report, explainer, .. } = started;
        changes += &self.ask_about_held().await;
        let mut state = Vec::new();
        report.rewind().and_then(|()| report.take(REPORT_LIMIT).read_to_end(&mut state))?;
        shell.lock().remember(&String::from_utf8_lossy(&state), &env, self.is_confined, self.keeps_folder);
        let is_cut = is_cut(&process, context.output_limit);
        let job = is_cut.then(|| self.top_level_shell.lock().jobs.add(process.clone(), None, None));
        let output = excerpt(&process, 0, job, context).await;
        let notes = changes + &explain(explainer, &output, ending != Ok(0)).await + caveat;
        match ending {
            Ok(0) if output.is_empty() => Ok(format!("No output.{notes}")),
            Ok(0) => Ok(output + &notes),
            Ok(code) => Err(ToolError(format!("exit code {code}.\n{output}{notes}"))),
            Err(cause) => Err(ToolError(format!("{cause}.\n{output}{notes}"))),
        }
    }

    async fn continue_as_job(&self, Started { process, watch, explainer, guard, .. }: Started) -> String {
        if watch.is_some() {
            // The user's commits must still accept hunks while a server runs for hours.
            let may_commit = !self.is_confined && self.line.contains("git");
            let in_background = CommandInfo { is_background: true, may_commit, ..self.info() };
            tokio::spawn(self.context.watch_command(in_background).await.follow_until(process.ended()));
        }
        if let Some(guard) = guard {
            tokio::spawn(sandbox::late_files::keep_copies(self.context.clone(), guard.began, process.ended()));
            tokio::spawn(guard_job(guard, process.ended(), Arc::downgrade(&self.shell), self.context.clone()));
        }
        let ToolContext { run_context, author, .. } = &self.context;
        let origin = Origin {
            command: run_context.filter().mask(&self.line).into_owned(),
            root: run_context.workspace.root().into(),
            run: author.owner.clone(),
        };
        let ended = process.ended();
        let id = self.top_level_shell.lock().jobs.add(process, explainer, Some(origin));
        let sessions = run_context.agent().sessions.clone();
        let session = author.session.clone();
        // A client that misses an event still sees the job in the list. The session may also be deleted before the job ends.
        let _ = sessions.announce_jobs(session.clone()).await;
        tokio::spawn(async move {
            ended.await;
            sessions.announce_jobs(session).await
        });
        let changes = self.changes(watch).await;
        format!("Started as job {id}.{changes}{}", self.ask_about_held().await)
    }

    async fn guard_until(&self, guard: &mut Option<Guard>, ended: impl Future<Output = ()>) {
        let Some(guard) = guard else { return ended.await };
        let mut ended = std::pin::pin!(ended);
        while let Some(held) = guard.next_held(&mut ended).await {
            self.shell.lock().held.extend(held);
        }
    }

    /// Ends the watch, and names the files that have changed.
    async fn changes(&self, watch: Option<CommandWatch>) -> String {
        let Some(watch) = watch else { return String::new() };
        self.context.describe_changes(&watch.finish().await)
    }

    async fn ask_about_held(&self) -> String {
        let mut notes = String::new();
        let waiting = std::mem::take(&mut self.shell.lock().held);
        for held in waiting {
            notes += &held.ask(&self.context).await;
        }
        notes
    }
}

/// A job outlives its run, so the user is asked about its held paths when the conversation next runs a command.
async fn guard_job(mut guard: Guard, ended: impl Future<Output = ()>, shell: Weak<Mutex<Shell>>, context: ToolContext) {
    let keep = async |all: Vec<Held>| {
        for held in all {
            let [path, kept_at] = [&held.path, &held.kept_at].map(|path| context.workspace().show(path));
            let note = format!(
                "{path} appeared while a job ran, and can run code. It was moved to {kept_at}. The user is asked about \
                 it after your next command."
            );
            if let Some(shell) = shell.upgrade() {
                shell.lock().held.push(held);
            }
            let _ = context.run_context.store().add_note(context.session(), &note).await;
        }
    };
    let mut ended = std::pin::pin!(ended);
    while let Some(held) = guard.next_held(&mut ended).await {
        keep(held).await;
    }
    keep(guard.finish(Ending::Background).await).await;
}
