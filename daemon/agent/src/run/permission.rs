//! Taking a plan through the gate, and asking the user when the gate says so.

use serde_json::{Map, Value};
use vantage_policy::{Concern, Effect, Request, SavedRule, Verdict};
use vantage_protocol::{Answer, Approval, ApprovalId, Decision, Event, Risk, ToolStatus};

use super::Halt;
use crate::tool::Part;
use crate::{Plan, Scope, ToolError};

/// A call as rules see it.
#[derive(Clone, Copy)]
pub struct Called<'a> {
    pub tool: &'a str,
    pub arguments: &'a Map<String, Value>,
}

impl<'a> Called<'a> {
    /// The call under the tool's and the arguments' canonical names, if the plan has them.
    fn canonical(self, plan: &'a Plan) -> Self {
        plan.call.as_ref().map_or(self, |call| Self { tool: &call.tool, arguments: &call.arguments })
    }
}

/// What the user must be asked before a plan runs.
pub(super) struct Question {
    pub reason: String,
    risk: Risk,
    /// The rules that "always" would save. There are none unless they cover the whole plan.
    rules: Vec<SavedRule>,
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

    /// The strictest verdict on any part of the plan.
    pub(super) fn judge(&self, called: Called<'_>, plan: &Plan) -> Verdict {
        if let Some(cause) = plan.accesses.iter().find_map(|access| self.around.foreign_bar(&access.real)) {
            return Verdict::Deny(cause);
        }
        let mut strictest = Verdict::Allow;
        for request in self.requests(called, plan) {
            match (self.around.gate.judge(&request), request.accesses) {
                (Verdict::Deny(cause), [access, ..]) if !plan.parts.is_empty() => {
                    return Verdict::Deny(format!("{}: {cause}", self.workspace().show(&access.real)));
                }
                (denial @ Verdict::Deny(_), _) => return denial,
                (verdict, _) if strictest == Verdict::Allow => strictest = verdict,
                _ => {}
            }
        }
        strictest
    }

    /// One question for all parts of the plan that need a yes. Returns `None` if rules have answered for every part.
    pub(super) fn question(
        &self,
        called: Called<'_>,
        plan: &Plan,
        concern: Concern,
        saved: &[SavedRule],
    ) -> Option<Question> {
        let gate = &self.around.gate;
        let whole = called.canonical(plan);
        let mut given = plan.parts.is_empty().then_some(Verdict::Ask(concern));
        let mut reasons = Vec::new();
        let mut risk = None;
        let mut rules = Vec::new();
        for request in self.requests(called, plan) {
            let Verdict::Ask(concern) = given.take().unwrap_or_else(|| gate.judge(&request)) else { continue };
            // A rule that allows `apply_patch` covers the parts of a patch, except those that remove a file.
            let as_whole = (request.tool != whole.tool && request.effect != Effect::Remove).then_some(Request {
                tool: whole.tool,
                arguments: whole.arguments,
                ..request
            });
            if [Some(request), as_whole]
                .iter()
                .flatten()
                .any(|request| gate.is_allowed_by_saved_rules(request, &concern, saved))
            {
                continue;
            }
            reasons.extend(Some(concern.to_string()).filter(|reason| !reasons.contains(reason)));
            risk = risk.max(Some(gate.risk(&request, &concern)));
            rules.push(gate.rule_for(&request, &concern));
        }
        let mut rules = rules.into_iter().collect::<Option<Vec<_>>>().unwrap_or_default();
        rules.dedup_by_key(|rule| rule.to_string());
        Some(Question { reason: reasons.join(", and "), risk: risk?, rules })
    }

    /// `None` is a yes.
    pub(super) async fn ask(
        &self,
        called: Called<'_>,
        plan: &mut Plan,
        concern: Concern,
    ) -> Result<Option<Refusal>, Halt> {
        let around = &self.around;
        let root = self.conversation.root();
        let is_for_judge = matches!(concern, Concern::Mode(Effect::Shell { .. }) | Concern::Syntax(_));
        let saved = around.agent.saved_rules(root).await?;
        let Some(Question { reason, risk, rules }) = self.question(called, plan, concern, &saved) else {
            return Ok(None);
        };
        if is_for_judge {
            let arguments = called.canonical(plan).arguments.clone();
            if self.judge_approves(&arguments).await? {
                return Ok(None);
            }
        }
        let is_readable =
            plan.accesses.iter().all(|access| around.gate.judge_read(&access.real, &access.named) == Verdict::Allow);
        let diff = match futures::future::OptionFuture::from(plan.preview.take()).await.transpose() {
            // There is no need to ask about what cannot work, unless the reason would give the file away.
            Err(error) if is_readable => return Ok(Some(Refusal::failed(error))),
            diff => diff.ok().flatten(),
        };
        let rule = rules.iter().map(ToString::to_string).reduce(|all, next| format!("{all}; {next}"));
        let approval =
            Approval { diff, risk, rule, ..self.approval(&plan.tool_name(called.tool), plan.title.clone(), reason) };
        let Answer { decision, reason } = self.wait_for(approval).await?;
        for rule in rules.iter().filter(|_| decision == Decision::Always) {
            around.agent.save_rule(root, rule).await?;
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

    /// What the gate judges: each part of the plan, or the call itself if the plan has no parts.
    fn requests<'a>(&self, called: Called<'a>, plan: &'a Plan) -> Vec<Request<'a>> {
        let Called { tool, arguments } = called.canonical(plan);
        let whole =
            Request { tool, arguments, effect: plan.effect, accesses: &plan.accesses, mode: self.approval_mode() };
        if plan.parts.is_empty() {
            return vec![whole];
        }
        let parts = plan.parts.iter().map(|Part { call, effect, accesses }| Request {
            tool: &call.tool,
            arguments: &call.arguments,
            effect: *effect,
            accesses,
            ..whole
        });
        // A rule that names `apply_patch` itself can also deny a patch, or ask about it.
        let is_other_tool = plan.parts.iter().all(|part| part.call.tool != tool);
        parts.chain(is_other_tool.then_some(Request { effect: Effect::Read, accesses: &[], ..whole })).collect()
    }
}
