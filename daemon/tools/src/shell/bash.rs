//! `bash`: runs a command line.

use std::ffi::OsString;
use std::io::{Read, Seek};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_changes::CommandInfo;
use vantage_policy::Effect;
use vantage_workspace::process::{Launch, Process, find_program};

use super::state::{Shell, Shells};
use super::supervise::{excerpt, is_cut, supervise};
use super::{confine, unsaved};
use crate::{patch, paths};

const BACKGROUND_JOBS: usize = 8;
/// How long the tool waits to see whether a background job fails at once.
const STARTUP_WAIT: Duration = Duration::from_millis(300);
const REPORT_LIMIT: u64 = 1 << 20;

/// Runs the command in `$1`. On exit, the shell writes its folder and variables to the side channel. The side channel
/// moves from descriptor 4 to 217, since scripts use descriptor 4 themselves.
const SCRIPT: &str = r#"exec 217>&4 4>&-; trap '{ set +x; } 2>/dev/null; printf "%s\0" "$PWD" >&217; /usr/bin/env -0 >&217' EXIT; eval "shift; $1""#;

/// These variables keep programs from waiting for a person.
const UNATTENDED: [(&str, &str); 8] = [
    ("PAGER", "cat"),
    ("GIT_PAGER", "cat"),
    ("EDITOR", "false"),
    ("VISUAL", "false"),
    ("GIT_EDITOR", "false"),
    ("GIT_SEQUENCE_EDITOR", "false"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("TERM", "dumb"),
];

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    command: String,
    /// Seconds, 120 by default
    timeout: Option<f64>,
    /// Keep it running as a job, e.g. a server
    background: Option<bool>,
    /// Ask to leave the sandbox, if it was in the way
    unconfined: Option<bool>,
    // The folder for this command only.
    #[schemars(extend("unlisted" = true))]
    workdir: Option<String>,
}

struct Call {
    arguments: Arguments,
    title: String,
    folder: PathBuf,
    confined: bool,
    shell: Arc<Mutex<Shell>>,
    context: ToolContext,
}

pub fn tool(shells: Arc<Shells>) -> Tool {
    let description = "Run a command in bash, with no terminal or input. The folder and exports carry over.";
    Tool::new("bash", description, move |arguments, context| plan(arguments, &shells, context))
}

fn plan(arguments: Arguments, shells: &Shells, context: ToolContext) -> Result<Plan, ToolError> {
    let run_context = &context.run_context;
    let shell = shells.of(context.session());
    let wanted = run_context.settings.shell.sandbox;
    let confined =
        wanted && arguments.unconfined != Some(true) && confine::sandbox_obstacle(&run_context.env).is_none();
    let root = run_context.workspace.root();
    let current = Some(shell.lock().folder(root)).filter(|folder| !confined || folder.starts_with(root));
    let folder = match &arguments.workdir {
        Some(workdir) => paths::place(workdir, &context)?,
        None => run_context.workspace.place(current.unwrap_or(root.into())),
    };
    if let Some(plan) = patch::plan_command(&arguments.command, &folder.real, &context) {
        return plan;
    }
    let place = if folder.real == root { String::new() } else { format!(" (in {folder})") };
    let title =
        format!("$ {}{place}{}", arguments.command, if wanted && !confined { " (outside the sandbox)" } else { "" });
    let call = Call { arguments, title: title.clone(), folder: folder.real.clone(), confined, shell, context };
    Ok(Plan::new(title, Effect::Shell { confined }, call.run()).touching("", &folder))
}

impl Call {
    async fn run(self) -> Result<String, ToolError> {
        let Self { arguments, title, folder, confined, shell, context } = self;
        let Arguments { command, timeout, background, workdir, .. } = arguments;
        if !folder.is_dir() {
            return Err(ToolError(format!("{} is not a folder", context.workspace().show(&folder))));
        }
        if background == Some(true) && shell.lock().running() >= BACKGROUND_JOBS {
            return Err(ToolError(format!("{BACKGROUND_JOBS} jobs are running already. Stop one first")));
        }
        let caveat = unsaved::offer_to_save(&context).await?;
        let mut base = context.run_context.child_env();
        base.extend(UNATTENDED.map(|(name, value)| (name.into(), value.into())));
        if confined {
            confine::strip(&mut base, &context.run_context.settings.shell);
        }
        let env = shell.lock().env(base.clone(), confined);
        let mut arguments = Vec::new();
        if confined {
            let scratch = shell.lock().scratch()?;
            arguments = confine::wrap(&context, folder.clone(), scratch, base.clone(), &env).await?;
        }
        // A variable that a confined command exported, such as `LD_PRELOAD`, must not reach bubblewrap itself.
        let outer_env = if confined { &base } else { &env };
        // The client's PATH finds bash, since an earlier command may have broken the shell's PATH.
        arguments.push(find_program("bash", &base).ok_or_else(|| ToolError("there is no bash on PATH".into()))?.into());
        arguments.extend(["--norc", "-c", SCRIPT, "bash", &command].map(OsString::from));
        let mut report = tempfile::tempfile()?;
        let watch = context.watch_command(context.command_info(&title)).await;
        let process = Arc::new(Process::start(Launch {
            arguments,
            folder: &folder,
            env: outer_env,
            input: "",
            side_channel: Some(report.try_clone()?),
        })?);

        if background == Some(true) && tokio::time::timeout(STARTUP_WAIT, process.wait()).await.is_err() {
            // The user's commits must still accept hunks while a server runs for hours.
            let may_commit = command.contains("git");
            let in_background = CommandInfo { is_background: true, may_commit, ..context.command_info(&title) };
            tokio::spawn(context.watch_command(in_background).await.follow_until(process.ended()));
            let changes = context.describe_changes(&watch.finish().await);
            let id = shell.lock().add_job(process);
            return Ok(format!("Started as job {id}.{changes}{caveat}"));
        }
        let ending = supervise(&process, timeout, &context).await;
        let notes = context.describe_changes(&watch.finish().await) + &caveat;
        let mut state = Vec::new();
        report.rewind().and_then(|()| report.take(REPORT_LIMIT).read_to_end(&mut state))?;
        shell.lock().remember(&String::from_utf8_lossy(&state), &env, confined, workdir.is_none());
        let job = is_cut(&process, context.output_limit).then(|| shell.lock().add_job(process.clone()));
        let output = excerpt(&process, 0, context.output_limit, job);
        let hint = if confined { " It ran in the sandbox, which has only the workspace and /tmp." } else { "" };
        match ending {
            Ok(0) if output.is_empty() => Ok(format!("No output.{notes}")),
            Ok(0) => Ok(output + &notes),
            Ok(code) => Err(ToolError(format!("exit code {code}.{hint}\n{output}{notes}"))),
            Err(cause) => Err(ToolError(format!("{cause}.\n{output}{notes}"))),
        }
    }
}
