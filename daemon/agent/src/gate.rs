//! Enforces the policy. [`authorize`] is the only function that turns a plan into work that may run.
//!
//! `vantage_policy` gives the verdict on one request. This module applies it to each part of a plan, applies the rules
//! that "always" saved and the user's hooks, and asks the user.

use futures::future::OptionFuture;
use serde_json::json;
use vantage_policy::{Access, CommandKind, Concern, Confinement, Effect, Request, SavedRule, Verdict};
use vantage_protocol::{Answer, Approval, ApprovalMode, Decision, ErrorCode, Problem, Risk, ToolStatus};
use vantage_workspace::{Place, blocking};

use crate::run::Halt;
use crate::tool::{Call, Part, Work};
use crate::{Plan, RunContext, ToolContext, ToolError, hooks, secrets};

/// Parsing a longer command line, and checking each of its words as a path, can take more than a few milliseconds.
const SHORT_COMMAND_BYTES: usize = 512;
const PLAN_MODE_REFUSAL: &str =
    "plan mode is on, and allows only calls and commands that look. Put this step in the plan";

/// What happens when the policy wants the user's approval. A denial holds in every case.
#[derive(Clone, Copy)]
pub(crate) enum Consent<'a> {
    /// The user is asked, in this call's conversation.
    Ask(&'a ToolContext),
    /// The user gave the command for exactly this edit, and is asked only if one of their own rules says so.
    AskOnlyForRules(&'a ToolContext),
    /// No user would see the question, so the plan is refused. The text says why there is no user.
    CannotAsk(&'a ToolContext, &'a str),
    /// The user has typed exactly this call. Nobody is asked, and no hook runs.
    UsersOwn(&'a ToolContext),
    /// The user has approved this plan already.
    Given,
}

/// A plan that has passed the gate.
pub(crate) struct Authorized {
    pub tool: String,
    pub title: String,
    pub effect: Effect,
    pub accesses: Vec<Access>,
    pub work: Work,
}

/// The reason why a plan may not run.
#[derive(Clone)]
pub struct Refused {
    pub status: ToolStatus,
    /// The text that the model gets as the call's result.
    pub text: String,
    pub by_user: bool,
    pub ends_run: bool,
}

/// One question for all the parts of a plan that need approval.
struct Question {
    reason: String,
    risk: Risk,
    /// The rules that "always" would save. The list is empty unless the rules cover the whole plan.
    rules: Vec<SavedRule>,
    /// The plan is a shell command that the judge model may approve.
    is_for_judge: bool,
    /// Only the approval mode stands in the way, and the plan is an edit or a command that does not leave the sandbox.
    is_routine: bool,
}

/// What spares the user a question, apart from their rules.
#[derive(Clone, Copy)]
struct Waiver {
    /// The user gave the command for exactly this edit.
    by_command: bool,
    /// A hook has allowed the call. That counts like an allow rule which does not say `unconfined`.
    by_hook: bool,
}

/// Checks a plan against the policy, and asks the user if needed. The outer error means that the run was stopped while
/// it waited for the user.
pub(crate) async fn authorize(
    run_context: &RunContext,
    mut plan: Plan,
    consent: Consent<'_>,
) -> Result<Result<Authorized, Refused>, Halt> {
    // `of_model` is the context of a call that the user has neither typed nor approved yet.
    let (context, of_model) = match consent {
        Consent::Ask(context) | Consent::AskOnlyForRules(context) | Consent::CannotAsk(context, _) => {
            (Some(context), Some(context))
        }
        Consent::UsersOwn(context) => (Some(context), None),
        Consent::Given => (None, None),
    };
    let mut advice = hooks::Advice::default();
    if let Some(context) = of_model {
        (plan, advice) = match hooks::before_tool(context, plan).await? {
            Ok(checked) => checked,
            Err(refused) => return Ok(Err(refused)),
        };
    }
    if let Err(refused) = secrets::before_gate(run_context, &mut plan).await {
        return Ok(Err(refused));
    }
    if let Some(inspection) = plan.inspection.take() {
        let findings = match context {
            Some(context) => context.cancellable(inspection).await?,
            None => inspection.await,
        };
        plan.effect = findings.effect;
        plan.concerns = findings.concerns;
    }
    if context.is_some_and(ToolContext::is_planning) && !only_looks(plan.effect, &plan.call).await {
        return Ok(Err(Refused::because(PLAN_MODE_REFUSAL)));
    }
    plan.concerns.extend(advice.asks.take().map(Concern::Hook));
    let mode = context.map_or(ApprovalMode::Ask, ToolContext::approval_mode);
    let has_concerns =
        move |run_context: &RunContext, plan: &Plan| concerns(run_context, plan, mode).map(|found| !found.is_empty());
    let (mut plan, has_concerns) = examine(run_context, context, plan, has_concerns).await;
    let needs_approval = match has_concerns {
        Ok(has_concerns) => has_concerns,
        Err(cause) => return Ok(Err(Refused::because(&cause))),
    };
    if let Some(context) = of_model.filter(|_| needs_approval) {
        let saved = run_context.agent.trust.saved_rules(run_context.workspace.root()).await?;
        let waiver = Waiver { by_command: matches!(consent, Consent::AskOnlyForRules(_)), by_hook: advice.allows };
        let find_question =
            move |run_context: &RunContext, plan: &Plan| question(run_context, plan, mode, &saved, waiver);
        let question;
        (plan, question) = examine(run_context, Some(context), plan, find_question).await;
        if let Some(question) = question {
            if let Consent::CannotAsk(_, cannot_ask_reason) = consent {
                let text = format!("This needs the user's approval, since {}. {cannot_ask_reason}", question.reason);
                return Ok(Err(Refused::new(ToolStatus::Denied, text)));
            }
            if let Err(refused) = ask(context, &mut plan, question).await? {
                return Ok(Err(refused));
            }
        }
    }
    if let Some(context) = context {
        plan = secrets::with_masked_output(context, plan);
    }
    if let Some(context) = of_model {
        plan = hooks::after_tool(context, plan, advice);
    }
    let Plan { call, title, effect, accesses, work, .. } = plan;
    Ok(Ok(Authorized { tool: call.tool, title, effect, accesses, work }))
}

/// Whether [`authorize`] might have to wait for the user.
pub(crate) fn may_ask(context: &ToolContext, plan: &Plan) -> bool {
    is_long_command(plan)
        || plan.inspection.is_some()
        || concerns(&context.run_context, plan, context.approval_mode()).is_ok_and(|concerns| !concerns.is_empty())
}

/// Calls `check` on the plan, and gives the plan back. A long command line is checked off the async thread.
async fn examine<T: Send + 'static>(
    run_context: &RunContext,
    context: Option<&ToolContext>,
    plan: Plan,
    check: impl FnOnce(&RunContext, &Plan) -> T + Send + 'static,
) -> (Plan, T) {
    let shared = context.filter(|_| is_long_command(&plan)).map(|context| context.run_context.clone());
    let run_check = move |run_context: &RunContext| {
        let result = check(run_context, &plan);
        (plan, result)
    };
    match shared {
        Some(shared) => blocking(move || run_check(&shared)).await,
        None => run_check(run_context),
    }
}

/// Whether plan mode allows the call. Without a sandbox, a command that only looks still needs approval or a rule.
async fn only_looks(effect: Effect, call: &Call) -> bool {
    match effect {
        Effect::Read | Effect::Interactive | Effect::Fetch(_) | Effect::Shell(Confinement::ReadOnly) => true,
        Effect::Shell(Confinement::Unavailable) => {
            let command = call.arguments.get("command").and_then(|command| command.as_str()).map(String::from);
            blocking(move || command.is_some_and(|command| CommandKind::of(&command).only_looks)).await
        }
        Effect::Edit | Effect::Rename | Effect::Remove | Effect::Shell(_) | Effect::Unknown => false,
    }
}

fn is_long_command(plan: &Plan) -> bool {
    let command = plan.call.arguments.get("command").and_then(|command| command.as_str());
    matches!(plan.effect, Effect::Shell(_)) && command.is_some_and(|command| command.len() > SHORT_COMMAND_BYTES)
}

impl RunContext {
    /// Takes an edit that the user asked for outside any run, such as a review's fix, through the gate.
    pub async fn authorize_users_edit(&self, place: &Place) -> Result<(), Problem> {
        let plan = Plan::new(format!("edit {place}"), Effect::Edit, async { Ok(String::new()) });
        let plan = plan.touching("path", place).as_call_of("edit", json!({}));
        let outcome = authorize(self, plan, Consent::Given).await?;
        outcome.map(drop).map_err(|refused| ErrorCode::Forbidden.because(refused.text))
    }
}

impl Waiver {
    fn covers(self, request: &Request<'_>, concern: &Concern) -> bool {
        let always_asks = matches!(concern, Concern::Rule(_) | Concern::Hook(_) | Concern::NewSecret { .. });
        let hook_may_allow = (concern.is_waivable() || matches!(concern, Concern::Syntax(_)))
            && request.effect != Effect::Shell(Confinement::Lifted);
        (self.by_command && !always_asks) || (self.by_hook && hook_may_allow)
    }
}

impl Refused {
    /// Creates the refusal for a denial by the policy.
    pub fn because(cause: &str) -> Self {
        Self::new(ToolStatus::Denied, format!("Refused: {cause}."))
    }

    pub(crate) fn new(status: ToolStatus, text: String) -> Self {
        Self { status, text, by_user: false, ends_run: false }
    }
}

impl From<ToolError> for Refused {
    fn from(ToolError(cause): ToolError) -> Self {
        Self::new(ToolStatus::Failed, format!("Error: {cause}"))
    }
}

/// Returns each request of the plan that needs approval, with the reason. The error is the cause of a denial.
fn concerns<'p>(
    run_context: &RunContext,
    plan: &'p Plan,
    mode: ApprovalMode,
) -> Result<Vec<(Request<'p>, Concern)>, String> {
    if let Some(cause) = plan.accesses.iter().find_map(|access| run_context.other_project_denial(&access.real)) {
        return Err(cause);
    }
    let mut concerns = Vec::new();
    for (source, file) in plan.new_secrets.iter().cloned() {
        concerns.push((requests(plan, mode)[0], Concern::NewSecret { source, file }));
    }
    for request in requests(plan, mode) {
        match (run_context.gate.judge(&request), request.accesses) {
            (Verdict::Allow, _) => {}
            (Verdict::Deny(cause), [access, ..]) if !plan.parts.is_empty() => {
                return Err(format!("{}: {cause}", run_context.workspace.show(&access.real)));
            }
            (Verdict::Deny(cause), _) => return Err(cause),
            // No rule may store a key, and the judge model may not see one.
            (Verdict::Ask(concern), _)
                if plan.contains_key && (concern.is_waivable() || matches!(concern, Concern::Syntax(_))) =>
            {
                concerns.push((request, Concern::Key));
            }
            (Verdict::Ask(concern), _) => concerns.push((request, concern)),
        }
        concerns.extend(plan.concerns.iter().map(|concern| (request, concern.clone())));
    }
    Ok(concerns)
}

/// Returns a request for each part of the plan, or one for the whole call if the plan has no parts.
fn requests(plan: &Plan, mode: ApprovalMode) -> Vec<Request<'_>> {
    let Plan { call, effect, accesses, parts, .. } = plan;
    let whole = Request { tool: &call.tool, arguments: &call.arguments, effect: *effect, accesses, mode };
    if parts.is_empty() {
        return vec![whole];
    }
    // A rule that names `apply_patch` itself can also deny a patch, or ask about it.
    let is_other_tool = parts.iter().all(|part| part.call.tool != call.tool);
    let parts = parts.iter().map(|Part { call, effect, accesses }| Request {
        tool: &call.tool,
        arguments: &call.arguments,
        effect: *effect,
        accesses,
        mode,
    });
    parts.chain(is_other_tool.then_some(Request { effect: Effect::Read, accesses: &[], ..whole })).collect()
}

/// Returns `None` if the saved rules allow every part of the plan.
fn question(
    run_context: &RunContext,
    plan: &Plan,
    mode: ApprovalMode,
    saved: &[SavedRule],
    waiver: Waiver,
) -> Option<Question> {
    let gate = &run_context.gate;
    let mut reasons = Vec::new();
    let mut risk = None;
    let mut rules = Vec::new();
    let mut is_for_judge = true;
    let mut is_routine = true;
    for (request, concern) in concerns(run_context, plan, mode).ok()? {
        // A rule that allows `apply_patch` covers the parts of a patch, except those that remove a file.
        let as_whole = (request.tool != plan.call.tool && request.effect != Effect::Remove).then_some(Request {
            tool: &plan.call.tool,
            arguments: &plan.call.arguments,
            ..request
        });
        let is_allowed = |request: &Request<'_>| gate.is_allowed_by_saved_rules(request, &concern, saved);
        if waiver.covers(&request, &concern) || [request].iter().chain(&as_whole).any(is_allowed) {
            continue;
        }
        let reason = concern.to_string();
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
        risk = risk.max(Some(gate.risk(&request, &concern)));
        rules.push(gate.rule_for(&request, &concern, saved));
        let is_routine_command = matches!(
            concern,
            Concern::Mode(Effect::Shell(Confinement::Writable | Confinement::Unavailable)) | Concern::Syntax(_)
        );
        is_for_judge &= is_routine_command;
        is_routine &= is_routine_command || matches!(concern, Concern::Mode(Effect::Edit | Effect::Rename));
    }
    let mut rules = rules.into_iter().collect::<Option<Vec<_>>>().unwrap_or_default();
    rules.dedup_by_key(|rule| rule.to_string());
    Some(Question { reason: reasons.join(", and "), risk: risk?, rules, is_for_judge, is_routine })
}

async fn ask(context: &ToolContext, plan: &mut Plan, question: Question) -> Result<Result<(), Refused>, Halt> {
    let run_context = &context.run_context;
    let Question { reason, risk, rules, is_for_judge, is_routine } = question;
    if is_for_judge && context.judge_approves(&plan.call.arguments).await? {
        return Ok(Ok(()));
    }
    let is_readable =
        plan.accesses.iter().all(|access| run_context.gate.judge_read(&access.real, &access.named) == Verdict::Allow);
    let diff = match OptionFuture::from(plan.preview.take()).await.transpose() {
        // The user is not asked about a change that would fail, unless the error would reveal a protected file.
        Err(error) if is_readable => return Ok(Err(error.into())),
        diff => diff.ok().flatten(),
    };
    let offers_edits = is_routine && context.can_allow_edits();
    let edits = if offers_edits && run_context.has_sandbox() { "edits and confined commands" } else { "edits" };
    let approval = Approval {
        diff,
        risk,
        rule: rules.iter().map(ToString::to_string).reduce(|all, next| format!("{all}; {next}")),
        always_allows: rules.iter().map(SavedRule::in_words).reduce(|all, next| format!("{all}, and {next}")),
        conversation_allows: offers_edits.then(|| edits.into()),
        hint: plan.hint.take().and_then(|hint| run_context.agent.approvals.once(hint)),
        ..context.new_approval(&plan.call.tool, plan.title.clone(), reason)
    };
    let Answer { decision, reason } = context.wait_for_answer(approval).await?;
    if decision == Decision::Conversation && offers_edits {
        context.allow_edits().await?;
    }
    for rule in rules.iter().filter(|_| decision == Decision::Always) {
        run_context.agent.trust.save_rule(run_context.workspace.root(), rule).await?;
    }
    if decision != Decision::Deny {
        return Ok(Ok(()));
    }
    let reason = reason.filter(|reason| !reason.trim().is_empty());
    let text = match &reason {
        Some(reason) => format!("The user denied this call: {reason}"),
        None => "The user denied this call.".into(),
    };
    let ends_run = reason.is_none() && !run_context.settings.auto_continue;
    Ok(Err(Refused { status: ToolStatus::Denied, text, by_user: true, ends_run }))
}
