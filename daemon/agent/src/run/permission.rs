//! Taking a plan through the gate, and asking the user when the gate says so.

use std::borrow::Cow;

use serde_json::{Map, Value};
use vantage_policy::{Access, Concern, Effect, Request, Verdict};
use vantage_protocol::{Answer, Approval, ApprovalId, Decision, Event, Risk, ToolStatus};

use super::Halt;
use crate::{Plan, Scope, ToolError};

/// A call as rules see it.
#[derive(Clone, Copy)]
pub struct Called<'a> {
    pub tool: &'a str,
    pub arguments: &'a Map<String, Value>,
}

impl<'a> Called<'a> {
    fn arguments_for(self, plan: &Plan) -> Cow<'a, Map<String, Value>> {
        let mut arguments = Cow::Borrowed(self.arguments);
        if let Some((key, value)) = plan.respelled.clone() {
            arguments.to_mut().insert(key, value);
        }
        arguments
    }
}

/// Why a plan is not carried out.
pub struct Refusal {
    pub status: ToolStatus,
    pub text: String,
    pub ends_run: bool,
}

impl Refusal {
    pub fn denied(cause: &str) -> Self {
        Self { status: ToolStatus::Denied, text: format!("Refused: {cause}."), ends_run: false }
    }

    pub fn failed(error: ToolError) -> Self {
        Self { status: ToolStatus::Failed, text: format!("Error: {}", error.0), ends_run: false }
    }
}

impl Scope {
    /// For work that runs alone and finds that it has more to do than it planned: takes that through the gate too, as a
    /// call of `tool`, and gives it back to be carried out.
    pub async fn permit(
        &self,
        tool: &str,
        arguments: &Map<String, Value>,
        mut plan: Plan,
    ) -> Result<impl Future<Output = Result<String, ToolError>> + use<>, ToolError> {
        let called = Called { tool, arguments };
        let refusal = match self.judge(called, &plan) {
            Verdict::Allow => None,
            Verdict::Ask(concern) => self.ask(called, &mut plan, concern).await?,
            Verdict::Deny(cause) => Some(Refusal::denied(&cause)),
        };
        refusal.map_or(Ok(plan.work), |refusal| Err(ToolError(refusal.text)))
    }

    /// For work that runs alone: puts a question to the user. `None` if they will not say.
    pub async fn consult(
        &self,
        tool: &str,
        question: String,
        choices: Vec<String>,
    ) -> Result<Option<String>, ToolError> {
        let approval = Approval {
            choices: Some(choices),
            risk: Risk::Safe,
            ..self.approval(tool, question, "it is a question".into())
        };
        let Answer { decision, reason } = self.wait_for(approval).await?;
        Ok((decision != Decision::Deny).then(|| reason.unwrap_or_else(|| "Yes".into())))
    }

    pub(super) fn judge(&self, called: Called<'_>, plan: &Plan) -> Verdict {
        let foreign = plan.accesses.iter().find_map(|access| self.around.foreign_bar(&access.real));
        let arguments = called.arguments_for(plan);
        foreign.map_or_else(
            || self.around.gate.judge(&self.request(called.tool, &arguments, plan.effect, &plan.accesses)),
            Verdict::Deny,
        )
    }

    /// `None` is a yes.
    pub(super) async fn ask(
        &self,
        called: Called<'_>,
        plan: &mut Plan,
        concern: Concern,
    ) -> Result<Option<Refusal>, Halt> {
        let (around, root) = (&self.around, self.conversation.root());
        let arguments = called.arguments_for(plan);
        let Plan { title, effect, accesses, preview, .. } = plan;
        let request = self.request(called.tool, &arguments, *effect, accesses);
        if around.gate.is_settled(&request, &concern, &around.agent.saved_rules(root).await?) {
            return Ok(None);
        }
        if matches!(concern, Concern::Mode(Effect::Shell { .. }) | Concern::Syntax(_))
            && self.judge_approves(called.arguments).await?
        {
            return Ok(None);
        }
        let is_readable =
            accesses.iter().all(|access| around.gate.judge_read(&access.real, &access.named) == Verdict::Allow);
        let diff = match futures::future::OptionFuture::from(preview.take()).await.transpose() {
            // There is no need to ask about what cannot work, unless the reason would give the file away.
            Err(error) if is_readable => return Ok(Some(Refusal::failed(error))),
            diff => diff.ok().flatten(),
        };
        let (rule, risk) = (around.gate.rule_for(&request, &concern), around.gate.risk(&request, &concern));
        let approval = Approval {
            diff,
            risk,
            rule: rule.as_ref().map(ToString::to_string),
            ..self.approval(called.tool, title.clone(), concern.to_string())
        };
        let Answer { decision, reason } = self.wait_for(approval).await?;
        if let Some(rule) = rule.filter(|_| decision == Decision::Always) {
            around.agent.save_rule(root, &rule).await?;
        }
        let reason = reason.filter(|reason| !reason.trim().is_empty());
        Ok((decision == Decision::Deny).then(|| Refusal {
            status: ToolStatus::Denied,
            ends_run: reason.is_none() && !around.settings.auto_continue,
            text: reason.map_or_else(
                || "The user denied this call.".into(),
                |reason| format!("The user denied this call: {reason}"),
            ),
        }))
    }

    fn approval(&self, tool: &str, title: String, reason: String) -> Approval {
        Approval {
            id: ApprovalId::generate(),
            run: self.principal().run.clone(),
            session: self.principal().conversation.id.clone(),
            workspace: self.conversation.root().into(),
            conversation: self.title.clone(),
            tool: tool.into(),
            call: Some(self.call.clone()).filter(|call| !call.is_empty() && self.principal.is_none()),
            title,
            reason,
            risk: Risk::Info,
            diff: None,
            rule: None,
            choices: None,
        }
    }

    async fn wait_for(&self, approval: Approval) -> Result<Answer, Halt> {
        let (id, mut question) = (approval.id.clone(), self.around.agent.approvals.ask(approval.clone()));
        self.notify(&format!("Waiting for you: {}", approval.title));
        let principal = self.principal();
        principal.commit(|batch| batch.event(Event::ApprovalRequested { approval })).await?;
        let answer = self.cancellable(&mut question.answer).await?.map_err(|_| Halt::Cancelled)?;
        let answered = Event::ApprovalAnswered { run: principal.run.clone(), id, decision: answer.decision };
        principal.commit(|batch| batch.event(answered)).await?;
        Ok(answer)
    }

    fn request<'a>(
        &self,
        tool: &'a str,
        arguments: &'a Map<String, Value>,
        effect: Effect,
        accesses: &'a [Access],
    ) -> Request<'a> {
        Request { tool, arguments, effect, accesses, mode: self.approval_mode() }
    }
}
