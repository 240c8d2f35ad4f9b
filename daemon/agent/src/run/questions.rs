//! Puts a question to the user, and waits for the answer. A sub-agent asks in the conversation of the user's own run.

use vantage_protocol::{Answer, Approval, ApprovalId, Decision, Event, Risk};

use super::Halt;
use crate::{ToolContext, ToolError};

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

    pub(crate) fn new_approval(&self, tool: &str, title: String, reason: String) -> Approval {
        Approval {
            id: ApprovalId::generate(),
            run: self.top_level().run.clone(),
            session: self.top_level().conversation.id.clone(),
            workspace: self.conversation.root().into(),
            conversation: self.title.clone(),
            tool: tool.into(),
            call: Some(self.call.clone()).filter(|call| !call.is_empty() && self.top_level.is_none()),
            title,
            reason,
            risk: Risk::Info,
            diff: None,
            rule: None,
            choices: None,
        }
    }

    pub(crate) async fn wait_for_answer(&self, approval: Approval) -> Result<Answer, Halt> {
        let id = approval.id.clone();
        let mut question = self.run_context.agent.approvals.ask(approval.clone());
        self.notify(&format!("Waiting for you: {}", approval.title));
        let top_level = self.top_level();
        top_level.commit(|batch| batch.event(Event::ApprovalRequested { approval })).await?;
        let answer = self.cancellable(&mut question.answer).await?.map_err(|_| Halt::Cancelled)?;
        let answered = Event::ApprovalAnswered { run: top_level.run.clone(), id, decision: answer.decision };
        top_level.commit(|batch| batch.event(answered)).await?;
        Ok(answer)
    }
}
