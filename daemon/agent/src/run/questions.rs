//! Puts a question to the user, and waits for the answer. A sub-agent asks in the conversation of the user's own run.

use std::sync::atomic::Ordering;
use std::time::Instant;

use vantage_protocol::{Answer, Approval, ApprovalId, ApprovalMode, Decision, Event, Risk};

use super::Halt;
use crate::{Responder, ToolContext, ToolError};

impl ToolContext {
    /// Returns the user's answer, or `None` if they decline to answer. Only work that runs alone may call this.
    pub async fn ask_user(
        &self,
        tool: &str,
        question: String,
        choices: Vec<String>,
    ) -> Result<Option<String>, ToolError> {
        let approval = Approval {
            choices: Some(choices),
            risk: Risk::Safe,
            ..self.new_approval(tool, question, "it is a question".into())
        };
        let Answer { decision, reason } = self.wait_for_answer(approval).await?;
        Ok((decision != Decision::Deny).then(|| reason.unwrap_or_else(|| "Yes".into())))
    }

    /// Whether the user's answer could put this run in the approval mode `edits`. A guest's mode is fixed when the guest
    /// starts, and a sub-agent with a mode of its own keeps that mode.
    pub(crate) fn can_allow_edits(&self) -> bool {
        let is_guest = matches!(self.run_context.model, Responder::Nobody(_));
        let has_own_mode = self.top_level.is_some() && self.mode.is_some();
        self.approval_mode() == ApprovalMode::Ask && !is_guest && !has_own_mode
    }

    /// Puts the conversation in the approval mode `edits`, and this run too if its request chose a mode.
    pub(crate) async fn allow_edits(&self) -> Result<(), Halt> {
        let top_level = self.top_level();
        let conversation = &top_level.conversation;
        top_level.edits_allowed.store(true, Ordering::Relaxed);
        top_level
            .commit(|batch| {
                let approval = conversation.approval_mode().max(ApprovalMode::Edits);
                batch.event(Event::SessionUpdated { model: conversation.model(), approval });
            })
            .await
    }

    pub(crate) fn new_approval(&self, tool: &str, title: String, reason: String) -> Approval {
        Approval {
            id: ApprovalId::random(),
            run: self.top_level().run.clone(),
            session: self.top_level().conversation.id.clone(),
            workspace: self.conversation.root().into(),
            conversation: self.title.clone(),
            sub_agent: self.sub_agent.clone(),
            tool: tool.into(),
            call: Some(self.call.clone()).filter(|call| !call.is_empty() && self.top_level.is_none()),
            title,
            reason,
            risk: Risk::Info,
            diff: None,
            rule: None,
            always_allows: None,
            conversation_allows: None,
            hint: None,
            choices: None,
        }
    }

    pub(crate) async fn wait_for_answer(&self, mut approval: Approval) -> Result<Answer, Halt> {
        if self.is_outside_agent() {
            self.run_context.filter().mask_in_place(&mut approval.title);
        }
        let id = approval.id.clone();
        let mut question = self.run_context.agent.approvals.ask(approval.clone());
        let message = format!("Waiting for you: {}", approval.title);
        let kind = if approval.choices.is_some() { "elicitation_dialog" } else { "permission_prompt" };
        self.notify(&message);
        let top_level = self.top_level();
        top_level.commit(|batch| batch.event(Event::ApprovalRequested { approval })).await?;
        let answering = async {
            let began = Instant::now();
            let answer = self.cancellable(&mut question.answer).await?.map_err(|_| Halt::Cancelled)?;
            self.waited_ms.fetch_add(began.elapsed().as_millis() as u64, Ordering::Relaxed);
            let answered = Event::ApprovalAnswered { run: top_level.run.clone(), id, decision: answer.decision };
            top_level.commit(|batch| batch.event(answered)).await?;
            Ok(answer)
        };
        tokio::join!(answering, self.run_notification_hooks(kind, &message)).0
    }
}
