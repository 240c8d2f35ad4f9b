//! Runs the user's hooks. Their input, output and exit codes are those of Claude Code's hooks.
//!
//! `tool_calls` has the hooks around a tool call, and `run/hooks.rs` has those of a run. `output` reads what a hook
//! answers. `names` and `transcript` translate to Claude Code's forms.

mod names;
mod output;
mod tool_calls;
mod transcript;

use std::time::Duration;

use async_trait::async_trait;
use serde_json::{Map, Value, json};
use vantage_config::{Hook, HookEvent};
use vantage_protocol::{ApprovalMode, Event, Level};
use vantage_secrets::Check;
use vantage_workspace::blocking;

use self::output::{Answer, Permission};
pub(crate) use self::tool_calls::{Advice, after_tool, before_tool};
use crate::run::Halt;
use crate::{RunContext, ScreenedOutput, ToolContext, ToolError};

/// A longer text from a hook is cut to its start and its end.
const TEXT_BYTES: usize = 10_000;
const NAME_BYTES: usize = 80;
/// A hook that ends sooner is never shown as running.
const SHOW_AFTER: Duration = Duration::from_millis(200);

/// Starts a hook's process, in the same way as a shell command.
#[async_trait]
pub trait HookRunner: Send + Sync {
    /// The error says why the process did not start.
    async fn run_hook(&self, call: HookCall<'_>, context: &ToolContext) -> Result<HookExit, ToolError>;
}

pub struct HookCall<'a> {
    pub event: HookEvent,
    pub hook: &'a Hook,
    /// The fields of the standard input, without `transcript_path`.
    pub input: Map<String, Value>,
    /// The text of the file that `transcript_path` must name.
    pub transcript: String,
}

pub struct HookExit {
    /// `None` if the hook was killed, at its time limit or by a cancel.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    /// Names the files that the hook has changed.
    pub changes: String,
}

/// What all the hooks of one event have answered. Every text is masked.
#[derive(Default)]
pub(crate) struct Outcome {
    pub objections: Vec<Objection>,
    /// The strictest decision, and its reason.
    permission: Option<(Permission, String)>,
    updated_input: Option<Map<String, Value>>,
    /// Text for the model.
    pub context: Vec<String>,
    /// A hook wants the whole run to stop. This is the message for the user.
    pub stop: Option<String>,
    pub changes: String,
    /// Messages for the user, such as the failure of a hook.
    pub notices: Vec<String>,
}

/// A hook has blocked what was about to happen, or has found fault with what has happened.
pub(crate) struct Objection {
    /// The hook's command, shortened for a message.
    pub hook: String,
    pub reason: String,
    pub limit: u32,
}

impl RunContext {
    pub(crate) fn hooks(&self, event: HookEvent) -> &[Hook] {
        self.settings.hooks.get(&event).map_or(&[], Vec::as_slice)
    }
}

impl ToolContext {
    /// Runs the event's hooks one after another. If there are `names`, a hook's matcher must match one of them. `fields`
    /// is a JSON object with the event's own input. The caller must show the outcome's notices.
    pub(crate) async fn run_hooks(&self, event: HookEvent, names: &[&str], fields: Value) -> Result<Outcome, Halt> {
        let mut outcome = Outcome::default();
        let mut commands = Vec::new();
        for hook in self.run_context.hooks(event) {
            let is_match = names.is_empty() || names.iter().any(|name| hook.matcher.matches(name));
            if !is_match || commands.contains(&&hook.command) {
                continue;
            }
            commands.push(&hook.command);
            let name = self.name_of(hook);
            if let Some(script) = self.unreviewed_script(hook).await {
                let cause = format!("{script} has changes that you have not accepted");
                outcome.notices.push(format!("The {event} hook `{name}` did not run, because {cause}."));
                outcome.permission = Some((Permission::Ask, format!("it did not run, because {cause}")));
                continue;
            }
            let history = self.conversation.history().await?;
            let transcript = blocking(move || transcript::json_lines(&history)).await;
            let call = HookCall { event, hook, input: self.hook_input(event, &fields), transcript };
            let exit = self.run_and_show(call, &name).await;
            self.check_cancel()?;
            let answer = match exit {
                Ok(exit) => {
                    outcome.changes += &exit.changes;
                    self.screened(Answer::of(event, &exit, hook.timeout())).await
                }
                Err(ToolError(cause)) => Answer::failure(format!("could not start: {cause}")),
            };
            outcome.add(answer, event, name, hook.limit());
        }
        Ok(outcome)
    }

    /// Runs one hook, and names it in the conversation that the user sees for as long as it runs.
    async fn run_and_show(&self, call: HookCall<'_>, name: &str) -> Result<HookExit, ToolError> {
        let title = format!("{} hook `{name}`", call.event);
        let mut running = self.run_context.agent.features.hook_runner.run_hook(call, self);
        if let Ok(exit) = tokio::time::timeout(SHOW_AFTER, &mut running).await {
            return exit;
        }
        let top_level = self.top_level();
        let show = |title| top_level.conversation.show(Event::HookRunning { run: top_level.run.clone(), title });
        show(Some(title));
        let exit = running.await;
        show(None);
        exit
    }

    /// Like `run_hooks`, and shows the notices in the conversation that the user sees.
    pub(crate) async fn run_hooks_and_report(
        &self,
        event: HookEvent,
        names: &[&str],
        fields: Value,
    ) -> Result<Outcome, Halt> {
        let mut outcome = self.run_hooks(event, names, fields).await?;
        for notice in std::mem::take(&mut outcome.notices) {
            self.top_level().notice(Level::Warning, notice).await?;
        }
        Ok(outcome)
    }

    /// Runs the `Notification` hooks. `kind` is Claude Code's word for the notification.
    pub(crate) async fn run_notification_hooks(&self, kind: &str, message: &str) {
        if self.run_context.hooks(HookEvent::Notification).is_empty() {
            return;
        }
        let message = self.run_context.filter().mask(message);
        let fields =
            json!({ "notification_type": kind, "message": message, "title": format!("Vantage: {}", self.title) });
        // The caller notices a cancel or a failing store by itself.
        let _ = self.run_hooks_and_report(HookEvent::Notification, &[kind], fields).await;
    }

    fn hook_input(&self, event: HookEvent, fields: &Value) -> Map<String, Value> {
        let permission_mode = match self.approval_mode() {
            _ if self.is_planning() => "plan",
            ApprovalMode::Ask => "default",
            ApprovalMode::Edits => "acceptEdits",
            ApprovalMode::Auto => "auto",
        };
        let common = json!({
            "session_id": self.top_level().session(),
            "cwd": self.workspace().root().to_string_lossy(),
            "permission_mode": permission_mode,
            "hook_event_name": event.to_string(),
        });
        [&common, fields].into_iter().filter_map(Value::as_object).flat_map(Map::clone).collect()
    }

    fn name_of(&self, hook: &Hook) -> String {
        let command = self.run_context.filter().mask(hook.command.trim());
        let line = command.lines().next().unwrap_or_default();
        let start = &line[..line.floor_char_boundary(NAME_BYTES)];
        if start.len() < command.len() { format!("{start}…") } else { start.into() }
    }

    /// A model could otherwise turn a hook off, or run its own code outside the sandbox, by editing the hook's script.
    async fn unreviewed_script(&self, hook: &Hook) -> Option<String> {
        let workspace = self.workspace();
        let changes = self.run_context.changes();
        for script in hook.scripts(workspace.root()) {
            let place = changes.place_with_hunks(workspace, &script);
            let is_listed = changes.paths_under(&place.real).contains(&place.real);
            if is_listed && !changes.hunks(workspace, &place).await.is_ok_and(|file| file.hunks.is_empty()) {
                return Some(place.to_string());
            }
        }
        None
    }

    /// Passes the answer's texts through the same filter as a command's output.
    async fn screened(&self, mut answer: Answer) -> Answer {
        if answer.texts().next().is_none() {
            return answer;
        }
        let run_context = self.run_context.clone();
        run_context.refresh_secrets(Check::Full).await;
        let (answer, quoted) = blocking(move || {
            let mut quoted = Vec::new();
            for text in answer.texts() {
                let screened = ScreenedOutput::of(text, run_context.workspace.root(), &[], &run_context);
                *text = shortened(screened.text.trim());
                quoted.extend(screened.quoted);
            }
            (answer, quoted)
        })
        .await;
        if let Err(error) = self.run_context.store().add_quoted_files(&self.author.reader, &quoted).await {
            tracing::warn!(%error, "cannot record the files that a hook quotes");
        }
        answer
    }
}

impl Outcome {
    fn add(&mut self, answer: Answer, event: HookEvent, hook: String, limit: u32) {
        let Answer { objection, permission, updated_input, context, stop, message, failure } = answer;
        let with_reason = |what: &str, reason: String| match reason.is_empty() {
            true => format!("The {event} hook `{hook}` {what}."),
            false => format!("The {event} hook `{hook}` {what}: {reason}"),
        };
        self.notices.extend(failure.map(|failure| format!("The {event} hook `{hook}` {failure}")));
        self.notices.extend(message.map(|message| with_reason("says", message)));
        self.stop = self.stop.take().or(stop.map(|reason| with_reason("stopped the run", reason)));
        self.permission = self.permission.take().max(permission);
        self.updated_input = updated_input.or(self.updated_input.take());
        self.context.extend(context);
        self.objections.extend(objection.map(|reason| Objection { hook, reason, limit }));
    }

    pub fn reasons(&self) -> String {
        self.objections.iter().map(|objection| &*objection.reason).collect::<Vec<_>>().join("\n")
    }

    pub fn check_stop(&mut self) -> Result<(), Halt> {
        self.stop.take().map_or(Ok(()), |message| Err(Halt::StoppedByHook(message)))
    }
}

fn shortened(text: &str) -> String {
    if text.len() <= TEXT_BYTES {
        return text.into();
    }
    let head = &text[..text.floor_char_boundary(TEXT_BYTES / 3)];
    let tail = &text[text.ceil_char_boundary(text.len() - TEXT_BYTES * 2 / 3)..];
    format!("{head}\n[{} bytes left out.]\n{tail}", text.len() - head.len() - tail.len())
}
