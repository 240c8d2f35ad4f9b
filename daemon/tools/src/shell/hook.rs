//! Runs a hook as a shell command, so that its changes become hunks and the sandbox can confine it.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use serde_json::Value;
use tempfile::NamedTempFile;
use vantage_agent::{HookCall, HookExit, HookRunner, RunContext, ToolContext, ToolError};
use vantage_config::HookEvent;
use vantage_policy::CommandKind;
use vantage_protocol::{Row, Section};
use vantage_workspace::blocking;
use vantage_workspace::process::{Launch, Process, find_program};

use super::command::{Command, Startup};
use super::state::Shells;
use super::supervise::plain;

/// Runs the command in `$1`, with its standard error apart from its standard output.
const SCRIPT: &str = r#"exec 2>&4 4>&-; eval "shift; $1""#;
/// Writes the variables to descriptor 4 before and after it reads the file `$1`, with an empty field between the two.
const EXPORTS_SCRIPT: &str = r#"/usr/bin/env -0 >&4; printf '\0' >&4; . "$1"; /usr/bin/env -0 >&4"#;
/// Only this much of each output stream is read.
const OUTPUT_LIMIT: u64 = 8 << 20;

#[async_trait]
impl HookRunner for Shells {
    async fn run_hook(&self, call: HookCall<'_>, context: &ToolContext) -> Result<HookExit, ToolError> {
        let HookCall { event, hook, mut input, transcript } = call;
        let shell = self.of(context.session());
        let scratch = shell.lock().scratch()?;
        let run_context = context.run_context.clone();
        let wants_sandbox = hook.sandbox;
        let line = hook.command.clone();
        let prepare = move || {
            let is_confined = wants_sandbox && run_context.has_sandbox();
            let files = Files::create(&scratch, &transcript, is_confined, event == HookEvent::SessionStart)?;
            let runs_git = is_confined && CommandKind::of(&line).runs_git;
            Ok::<_, io::Error>((is_confined, runs_git, files))
        };
        let (is_confined, runs_git, files) = blocking(prepare).await?;

        let text_of = |path: &Path| path.to_string_lossy().into_owned();
        let root = context.workspace().root();
        input.insert("transcript_path".into(), text_of(&files.transcript_path).into());
        let mut variables = BTreeMap::from([("CLAUDE_PROJECT_DIR".into(), text_of(root))]);
        variables.extend(files.exports.iter().map(|file| ("CLAUDE_ENV_FILE".into(), text_of(file.path()))));
        let command = Command {
            line: hook.command.clone(),
            title: format!("the {event} hook `{}`", context.run_context.filter().mask(&hook.command)),
            folder: root.into(),
            keeps_folder: false,
            timeout: None,
            is_background: false,
            kind: CommandKind {
                only_looks: false,
                runs_git,
                changes_repository: false,
                needs_network: false,
                shows_no_file_text: false,
            },
            is_confined,
            may_lack_undo: false,
            shell: shell.clone(),
            top_level_shell: shell,
            context: context.clone(),
        };
        let startup = Startup {
            script: SCRIPT,
            input: &Value::Object(input).to_string(),
            own_variables: Some(variables),
            is_beside_user: event == HookEvent::Notification,
        };
        let mut started = command.start(startup).await?;
        let process = started.process.clone();
        let supervision = async {
            let code = context.cancel.run_until_cancelled(tokio::time::timeout(hook.timeout(), process.wait())).await;
            process.kill().await;
            code?.ok()
        };
        let (code, changes) = command.finish(&mut started, supervision).await;
        if let Some(exports) = &files.exports {
            keep_exports(exports.path(), &command).await?;
        }
        let stderr = started.report;
        let read = move || {
            let stdout = process.output.text(0..OUTPUT_LIMIT).unwrap_or_default();
            Ok(HookExit { code, stdout: plain(&stdout), stderr: plain(&read_all(stderr)?), changes })
        };
        blocking(read).await
    }
}

/// The temporary files of one hook.
struct Files {
    _transcript: NamedTempFile,
    /// The path at which the hook sees the transcript.
    transcript_path: PathBuf,
    /// The file in which a hook can export variables for the conversation's commands. A confined hook gets none, since
    /// its variables could control a command that is not confined.
    exports: Option<NamedTempFile>,
}

impl Files {
    fn create(scratch: &Path, transcript: &str, is_confined: bool, may_export: bool) -> io::Result<Self> {
        // The folder `tmp` is the sandbox's `/tmp`.
        let folder = if is_confined { scratch.join("tmp") } else { scratch.into() };
        std::fs::create_dir_all(&folder)?;
        let mut file = tempfile::Builder::new().prefix("transcript-").suffix(".jsonl").tempfile_in(&folder)?;
        io::Write::write_all(&mut file, transcript.as_bytes())?;
        let shown_folder = if is_confined { Path::new("/tmp") } else { &folder };
        Ok(Self {
            transcript_path: shown_folder.join(file.path().file_name().unwrap_or_default()),
            _transcript: file,
            exports: (may_export && !is_confined).then(|| NamedTempFile::new_in(&folder)).transpose()?,
        })
    }
}

/// Reads the exports that a hook has written, and gives them to the conversation's later commands.
async fn keep_exports(file: &Path, command: &Command) -> Result<(), ToolError> {
    if file.metadata().map_or(0, |found| found.len()) == 0 {
        return Ok(());
    }
    let env = command.context.run_context.child_env();
    let bash = find_program("bash", &env).ok_or_else(|| ToolError("there is no bash on PATH".into()))?;
    let report = tempfile::tempfile()?;
    let arguments = vec![bash.into(), "--norc".into(), "-c".into(), EXPORTS_SCRIPT.into(), "bash".into(), file.into()];
    let side_channel = Some(report.try_clone()?);
    let process = Process::start(Launch { arguments, folder: &command.folder, env: &env, input: "", side_channel })?;
    command.context.cancel.run_until_cancelled(process.wait()).await;
    let report = read_all(report)?;
    let (before, after) = report.split_once("\0\0").unwrap_or_default();
    let before = before.split('\0').filter_map(|field| field.split_once('='));
    let before = before.map(|(name, value)| (name.into(), value.into())).collect();
    for is_confined in [false, true] {
        command.shell.lock().remember(&format!("\0{after}"), &before, is_confined, false);
    }
    Ok(())
}

fn read_all(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(OUTPUT_LIMIT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into())
}

pub fn status(run_context: &RunContext) -> Section {
    let settings = &run_context.settings;
    let mut rows = Vec::new();
    for (event, hooks) in &settings.hooks {
        let commands = hooks.iter().map(|hook| run_context.filter().mask(&hook.command).into_owned());
        rows.extend(commands.map(|detail| Row { name: event.to_string(), detail, broken: false }));
    }
    if settings.has_untrusted_hooks {
        rows.push(Row { name: "This project's".into(), detail: "waiting for :VantageTrust".into(), broken: true });
    }
    Section { title: "Hooks".into(), rows }
}
