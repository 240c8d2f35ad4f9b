//! The hooks at the start of a run, around a summary, and when the model stops.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use serde_json::json;
use vantage_config::HookEvent;
use vantage_protocol::{AssistantMessage, Block, EntryBody, ErrorCode, Level, SessionKind, UserMessage};

use super::{Halt, Run};
use crate::Ending;
use crate::hooks::{Objection, Outcome};
use crate::request::View;

/// What the hooks add to a prompt.
#[derive(Default)]
pub(super) struct PromptAdditions {
    pub blocks: Vec<Block>,
    pub warnings: Vec<String>,
}

/// How often each hook has sent the model back to work in this run.
#[derive(Default)]
pub(super) struct Continuations(HashMap<String, u32>);

impl Run {
    /// Whether hooks must see the prompt before it becomes part of the conversation.
    pub(super) fn has_prompt_hooks(&self) -> bool {
        let has = |event| !self.spec.run_context.hooks(event).is_empty();
        self.is_chat() && !self.spec.is_unprompted && (has(HookEvent::SessionStart) || has(HookEvent::UserPromptSubmit))
    }

    /// Runs the `SessionStart` hooks if they are due, and then the `UserPromptSubmit` hooks, which can refuse the prompt.
    pub(super) async fn run_prompt_hooks(&self) -> Result<PromptAdditions, Halt> {
        let mut additions = PromptAdditions::default();
        if !self.has_prompt_hooks() {
            return Ok(additions);
        }
        let mut start = match self.start_source().await? {
            Some(source) => self.run_start_hooks(source).await?,
            None => Outcome::default(),
        };
        let fields = json!({ "prompt": self.spec.prompt });
        let mut prompt = self.context.run_hooks(HookEvent::UserPromptSubmit, &[], fields).await?;
        additions.add(HookEvent::SessionStart, &mut start);
        additions.add(HookEvent::UserPromptSubmit, &mut prompt);
        if let Err(halt) = start.check_stop().and(prompt.check_stop()).and(check_prompt(&prompt)) {
            self.warn(additions.warnings).await?;
            return Err(halt);
        }
        self.conversation.has_run_start_hooks.store(true, Ordering::Relaxed);
        Ok(additions)
    }

    /// Returns a warning if the project's hooks have come to need trust in the middle of the conversation. The notice
    /// about the project's settings covers a new conversation.
    pub(super) fn untrusted_hooks_warning(&self, is_first: bool) -> Option<&'static str> {
        let are_untrusted = self.spec.run_context.settings.has_untrusted_hooks;
        let was_told = self.conversation.knows_of_untrusted_hooks.swap(are_untrusted, Ordering::Relaxed);
        (are_untrusted && !was_told && !is_first)
            .then_some("The project's hooks do not run until you trust them: see :VantageTrust or `vantage trust`.")
    }

    /// `focus` is what the summary must keep.
    pub(super) async fn run_hooks_before_summary(&self, focus: &str) -> Result<(), Halt> {
        let trigger = if matches!(self.spec.ending, Ending::Shrink(_)) { "manual" } else { "auto" };
        let fields = json!({ "trigger": trigger, "custom_instructions": focus });
        self.context.run_hooks_and_report(HookEvent::PreCompact, &[trigger], fields).await?.check_stop()
    }

    /// Runs the `SessionStart` hooks again, since a summary has replaced their text. Returns the text to add to it.
    pub(super) async fn run_hooks_after_summary(&self) -> Result<String, Halt> {
        if !self.is_chat() && !matches!(self.spec.ending, Ending::Shrink(_)) {
            return Ok(String::new());
        }
        let outcome = self.run_start_hooks("compact").await?;
        self.warn(outcome.notices).await?;
        Ok(outcome.context.iter().map(|text| format!("\n\n{}", from_hook(HookEvent::SessionStart, text))).collect())
    }

    /// Runs the hooks for a model that has finished. Returns whether they have given it more work.
    pub(super) async fn run_stop_hooks(
        &self,
        answer: &AssistantMessage,
        continuations: &mut Continuations,
    ) -> Result<bool, Halt> {
        let agent = self.task.as_ref().map(|task| task.lock().agent.clone());
        let event = if agent.is_some() { HookEvent::SubagentStop } else { HookEvent::Stop };
        // In plan mode, the model could not do the work that a hook asks for.
        let applies = (agent.is_some() || self.is_chat()) && !self.context.is_planning();
        if !applies || self.spec.run_context.hooks(event).is_empty() {
            return Ok(false);
        }
        let mut fields =
            json!({ "stop_hook_active": !continuations.0.is_empty(), "last_assistant_message": answer.text() });
        if let Some(agent) = &agent {
            fields["agent_type"] = agent.as_str().into();
            fields["agent_id"] = self.conversation.id.as_str().into();
        }
        let mut outcome = self.context.run_hooks_and_report(event, agent.as_deref().as_slice(), fields).await?;
        if !outcome.changes.is_empty() {
            self.context.notice(Level::Info, format!("A {event} hook changed files.{}", outcome.changes)).await?;
        }
        outcome.check_stop()?;
        if outcome.objections.is_empty() {
            return Ok(false);
        }
        if self.conversation.is_steered(&self.id) {
            return Err(Halt::Steered);
        }
        let mut content = Vec::new();
        for Objection { hook, reason, limit } in outcome.objections {
            let count = continuations.0.entry(hook.clone()).or_default();
            *count += 1;
            if *count > limit {
                let detail = format!(
                    "Stopped: the {event} hook `{hook}` still objects, and its `limit` is {limit}. Send a prompt to go \
                     on. The hook says: {reason}"
                );
                return Err(ErrorCode::StepLimit.because(detail).into());
            }
            let label = Some(format!("{event} hook `{hook}`: not done yet ({count} of {limit})"));
            let text = format!("You are not done yet. {}{}", from_hook(event, &reason), outcome.changes);
            content.push(Block::Context { label, text });
        }
        self.context.commit(|batch| batch.entry(EntryBody::User(UserMessage { content }))).await?;
        Ok(true)
    }

    /// Whether a model answers the user in the chat, which includes plan mode.
    pub(super) fn is_chat(&self) -> bool {
        self.spec.session == SessionKind::Chat && !matches!(self.spec.ending, Ending::Call { .. })
    }

    /// Returns Claude Code's word for how the conversation starts, or `None` if it has started already.
    async fn start_source(&self) -> Result<Option<&'static str>, Halt> {
        let View { summary, entries } = self.view().await?;
        let has_prompt = entries.iter().any(|entry| matches!(entry.body, EntryBody::User(_)));
        if summary.is_none() && !has_prompt {
            let is_cleared = entries.iter().any(|entry| matches!(entry.body, EntryBody::Compaction(_)));
            return Ok(Some(if is_cleared { "clear" } else { "startup" }));
        }
        Ok((!self.conversation.has_run_start_hooks.load(Ordering::Relaxed)).then_some("resume"))
    }

    async fn run_start_hooks(&self, source: &str) -> Result<Outcome, Halt> {
        let fields = json!({ "source": source, "model": self.model().name() });
        self.context.run_hooks(HookEvent::SessionStart, &[source], fields).await
    }

    async fn warn(&self, warnings: Vec<String>) -> Result<(), Halt> {
        for warning in warnings {
            self.context.notice(Level::Warning, warning).await?;
        }
        Ok(())
    }
}

impl PromptAdditions {
    fn add(&mut self, event: HookEvent, outcome: &mut Outcome) {
        let block =
            |text: &String| Block::Context { label: Some(format!("{event} hook")), text: from_hook(event, text) };
        self.blocks.extend(outcome.context.iter().map(block));
        self.warnings.append(&mut outcome.notices);
    }
}

fn check_prompt(outcome: &Outcome) -> Result<(), Halt> {
    let Some(Objection { hook, .. }) = outcome.objections.first() else { return Ok(()) };
    let detail = format!("The UserPromptSubmit hook `{hook}` refused the prompt: {}", outcome.reasons());
    Err(ErrorCode::Forbidden.because(detail).into())
}

fn from_hook(event: HookEvent, text: &str) -> String {
    format!("The user's {event} hook says:\n{text}")
}
