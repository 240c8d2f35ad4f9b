//! What a backend has of the run whose turn it takes.

use std::sync::Arc;

use futures::TryFutureExt;
use serde_json::{Map, Value};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;
use vantage_policy::{Concern, Verdict};
use vantage_protocol::{Entry, SessionKind, ToolStatus};

use super::{Report, Run};
use crate::run::permission::{Called, Refusal};
use crate::{Plan, Scope, Tool, ToolError, context};

/// The turn is over when the last clone is dropped.
#[derive(Clone)]
pub struct Turn {
    pub scope: Scope,
    pub system: Arc<str>,
    /// What a model would be sent. The last is the prompt, unless notices follow it.
    pub entries: Arc<[Arc<Entry>]>,
    /// The entries are the session's own: all of its earlier runs, and no other agent's conversation.
    pub with_history: bool,
    /// More runs are likely to follow in its session.
    pub lasting: bool,
    reports: UnboundedSender<Report>,
    redact: Arc<dyn Fn(&str) -> String + Send + Sync>,
}

/// Why a plan is not carried out.
#[derive(Clone)]
pub struct Refused {
    pub status: ToolStatus,
    /// For the agent.
    pub text: String,
    pub by_user: bool,
    pub ends_run: bool,
}

impl Refused {
    pub fn because(cause: &str) -> Self {
        Self::of(Refusal::denied(cause), false)
    }

    fn of(Refusal { status, text, ends_run }: Refusal, was_asked: bool) -> Self {
        Self { status, text, ends_run, by_user: was_asked && status == ToolStatus::Denied }
    }
}

impl From<ToolError> for Refused {
    fn from(error: ToolError) -> Self {
        Self::of(Refusal::failed(error), false)
    }
}

impl Turn {
    pub(super) fn new(
        run: &Run,
        entries: &[Arc<Entry>],
        cancel: CancellationToken,
        reports: UnboundedSender<Report>,
    ) -> Self {
        Self {
            scope: Scope { cancel, ..run.scope.clone() },
            system: run.brief.system.as_str().into(),
            entries: entries.into(),
            with_history: run.brief.with_history && run.brief.background.is_empty(),
            lasting: matches!(run.brief.session, SessionKind::Chat | SessionKind::Buddy),
            reports,
            redact: Arc::new(str::to_owned),
        }
    }

    /// Approvals are stored, so they go through `redact`.
    pub fn redacting(self, redact: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        Self { redact: Arc::new(redact), ..self }
    }

    pub fn report(&self, report: Report) {
        // A run that has stopped listening has cancelled the turn too.
        let _ = self.reports.send(report);
    }

    /// For a part of the turn that can be cancelled alone.
    pub fn part(&self) -> Self {
        Self { scope: Scope { cancel: self.scope.cancel.child_token(), ..self.scope.clone() }, ..self.clone() }
    }

    /// For one call, to which its questions and its output then belong.
    pub fn of_call(&self, call: &str) -> Self {
        Self { scope: Scope { call: call.into(), ..self.scope.clone() }, ..self.clone() }
    }

    /// Those that a model would be offered.
    pub fn tools(&self) -> &[Arc<Tool>] {
        &self.scope.offered
    }

    /// The tool that every run knows by this name, if this run has it.
    pub fn common_tool(&self, name: &str) -> Option<&Arc<Tool>> {
        self.scope.around.tool(name).filter(|common| self.tools().iter().any(|tool| Arc::ptr_eq(tool, common)))
    }

    pub fn transcript(entries: &[Arc<Entry>]) -> String {
        context::transcript(entries)
    }

    pub fn plan(&self, tool: &Tool, arguments: &Map<String, Value>) -> Result<Plan, ToolError> {
        tool.plan(arguments, self.scope.clone())
    }

    /// Takes a plan through the gate as a call of `tool`, and gives its work. What `is_agreed` is not asked about again.
    pub async fn permit(
        &self,
        tool: &str,
        arguments: &Map<String, Value>,
        mut plan: Plan,
        is_agreed: bool,
    ) -> Result<impl Future<Output = Result<String, ToolError>> + use<>, Refused> {
        let called = Called { tool, arguments };
        let stopped = |halt| Refused {
            status: ToolStatus::Cancelled,
            text: ToolError::from(halt).0,
            by_user: false,
            ends_run: true,
        };
        self.scope.check_cancel().map_err(stopped)?;
        match self.scope.judge(called, &plan) {
            Verdict::Deny(cause) => return Err(Refused::because(&cause)),
            Verdict::Ask(concern) if !is_agreed => {
                let concern = self.screen(&mut plan, concern);
                if let Some(refusal) = self.scope.ask(called, &mut plan, concern).await.map_err(stopped)? {
                    if refusal.ends_run {
                        self.report(Report::Declined);
                    }
                    return Err(Refused::of(refusal, true));
                }
            }
            _ => {}
        }
        Ok(plan.work)
    }

    /// Takes the keys out of a question. One that had any gets a concern for which no rule is offered or judge asked.
    fn screen(&self, plan: &mut Plan, concern: Concern) -> Concern {
        let (title, redact) = ((self.redact)(&plan.title), self.redact.clone());
        if let Some(preview) = plan.preview.take() {
            plan.preview = Some(Box::pin(preview.map_ok(move |diff| redact(&diff))));
        }
        let has_key = title != plan.title;
        plan.title = title;
        if has_key && (concern.is_waivable() || matches!(concern, Concern::Syntax(_))) { Concern::Key } else { concern }
    }
}
