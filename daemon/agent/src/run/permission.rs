//! Taking a plan through the gate, and asking the user when the gate says so.

use serde_json::{Map, Value};
use vantage_policy::{Access, Concern, Effect, Request, Verdict};
use vantage_protocol::{Answer, Approval, ApprovalId, Decision, ErrorCode, Event, Level, RunResult, ToolStatus};

use super::{Halt, Run};
use crate::{Plan, ToolError};

/// A call as rules see it.
#[derive(Clone, Copy)]
pub struct Called<'a> {
    pub tool: &'a str,
    pub arguments: &'a Map<String, Value>,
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

impl Run {
    pub(super) fn judge(&self, called: Called<'_>, plan: &Plan) -> Verdict {
        let around = &self.brief.around;
        let foreign = plan.accesses.iter().find_map(|access| around.foreign_bar(&access.real));
        foreign.map_or_else(|| around.gate.judge(&self.request(called, plan.effect, &plan.accesses)), Verdict::Deny)
    }

    /// `None` is a yes.
    pub(super) async fn ask(
        &self,
        called: Called<'_>,
        plan: &mut Plan,
        concern: Concern,
    ) -> Result<Option<Refusal>, Halt> {
        let (around, root) = (&self.brief.around, self.conversation.root());
        let Plan { title, effect, accesses, preview, .. } = plan;
        let request = self.request(called, *effect, accesses);
        if around.gate.is_settled(&request, &concern, &around.agent.saved_rules(root).await?) {
            return Ok(None);
        }
        let is_readable =
            accesses.iter().all(|access| around.gate.judge_read(&access.real, &access.named) == Verdict::Allow);
        let diff = match futures::future::OptionFuture::from(preview.take()).await.transpose() {
            // There is no need to ask about what cannot work, unless the reason would give the file away.
            Err(error) if is_readable => return Ok(Some(Refusal::failed(error))),
            diff => diff.ok().flatten(),
        };
        let rule = around.gate.rule_for(&request, &concern);
        let approval = Approval {
            id: ApprovalId::generate(),
            run: self.id.clone(),
            session: self.conversation.id.clone(),
            workspace: root.into(),
            conversation: self.title(),
            tool: called.tool.into(),
            title: title.clone(),
            reason: concern.to_string(),
            risk: around.gate.risk(&request, &concern),
            diff,
            rule: rule.as_ref().map(ToString::to_string),
        };
        let (id, mut question) = (approval.id.clone(), around.agent.approvals.ask(approval.clone()));
        self.commit(|batch| batch.event(Event::ApprovalRequested { approval })).await?;
        let Answer { decision, reason } = self.cancellable(&mut question.answer).await?.map_err(|_| Halt::Cancelled)?;
        if let Some(rule) = rule.filter(|_| decision == Decision::Always) {
            around.agent.save_rule(root, &rule).await?;
        }
        self.commit(|batch| batch.event(Event::ApprovalAnswered { run: self.id.clone(), id, decision })).await?;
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

    /// Makes the edit that a command's answer stands for.
    pub(super) async fn apply(&self, mut plan: Plan) -> Result<RunResult, Halt> {
        let called = Called { tool: "edit", arguments: &Map::new() };
        // The user aimed the command at this buffer, where the edit lands unsaved: that is their yes.
        let is_aimed = self.brief.around.workspace.editor().is_some();
        let refusal = match self.judge(called, &plan) {
            Verdict::Deny(cause) => Some(Refusal::denied(&cause)),
            Verdict::Ask(concern) if !is_aimed || matches!(concern, Concern::Rule(_)) => {
                self.ask(called, &mut plan, concern).await?
            }
            _ => None,
        };
        if let Some(refusal) = refusal {
            return Err(ErrorCode::Forbidden.because(refusal.text).into());
        }
        self.cancellable(async {}).await?;
        let unusable = |cause: &str| {
            ErrorCode::UnusableAnswer
                .because(format!("Nothing was changed: {cause}. The answer is in :VantageSessions."))
        };
        let report = plan.work.await.map_err(|error| unusable(&error.0))?;
        self.commit(|batch| batch.notice(Level::Info, report)).await?;
        Ok(self.scope.delivered.lock().take().ok_or_else(|| unusable("the command gave no result"))?)
    }

    fn request<'a>(&self, called: Called<'a>, effect: Effect, accesses: &'a [Access]) -> Request<'a> {
        let mode = self.brief.mode.unwrap_or(self.conversation.preferences().1).max(self.brief.least_mode);
        Request { tool: called.tool, arguments: called.arguments, effect, accesses, mode }
    }
}
