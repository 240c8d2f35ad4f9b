//! The interface through which an outside agent's backend works with its run.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::TryFutureExt;
use serde_json::{Map, Value};
use tokio::sync::mpsc::UnboundedSender;
use tokio_util::sync::CancellationToken;
use vantage_protocol::{Entry, SessionKind, ToolStatus};

use super::{Follower, Report, Run};
use crate::gate::{Consent, authorize};
use crate::run::Halt;
use crate::{Plan, Refused, Tool, ToolContext, ToolError, request};

/// The turn is over when the last clone is dropped.
#[derive(Clone)]
pub struct Turn {
    pub context: ToolContext,
    pub system: Arc<str>,
    /// The entries that a model would get. The last entry is the prompt, unless notices follow it.
    pub entries: Arc<[Arc<Entry>]>,
    /// Whether `entries` has all the session's earlier runs, and no other agent's conversation.
    pub with_history: bool,
    /// Whether more runs are likely to follow in the same session.
    pub lasting: bool,
    /// The agent is already working by itself, so it must be sent no prompt.
    pub is_unprompted: bool,
    /// Starts a run if the agent goes on by itself after this turn.
    pub follower: Option<Follower>,
    reports: UnboundedSender<Report>,
    redact: Arc<dyn Fn(&str) -> String + Send + Sync>,
}

impl Turn {
    pub(super) fn new(
        run: &Run,
        entries: &[Arc<Entry>],
        cancel: CancellationToken,
        reports: UnboundedSender<Report>,
    ) -> Self {
        Self {
            context: ToolContext { cancel, ..run.context.clone() },
            system: run.spec.system.as_str().into(),
            entries: entries.into(),
            with_history: run.spec.with_history && run.spec.background.is_empty(),
            lasting: matches!(run.spec.session, SessionKind::Chat | SessionKind::Buddy),
            is_unprompted: run.spec.is_unprompted && !run.has_taken_turn.swap(true, Ordering::Relaxed),
            follower: Follower::of(run),
            reports,
            redact: Arc::new(str::to_owned),
        }
    }

    /// Sets the function that removes secrets from approvals before they are stored.
    pub fn redacting(self, redact: impl Fn(&str) -> String + Send + Sync + 'static) -> Self {
        Self { redact: Arc::new(redact), ..self }
    }

    pub fn report(&self, report: Report) {
        // Sending fails only if the run has stopped listening, and then the turn is already cancelled.
        let _ = self.reports.send(report);
    }

    /// Returns a handle for a part of the turn that can be cancelled separately.
    pub fn part(&self) -> Self {
        Self {
            context: ToolContext { cancel: self.context.cancel.child_token(), ..self.context.clone() },
            ..self.clone()
        }
    }

    /// Returns a handle whose approvals and output belong to the tool call `call`.
    pub fn of_call(&self, call: &str) -> Self {
        Self { context: ToolContext { call: call.into(), ..self.context.clone() }, ..self.clone() }
    }

    /// Returns the tools that a model would be offered.
    pub fn tools(&self) -> &[Arc<Tool>] {
        &self.context.offered
    }

    /// Returns the run's tool with this name, unless it is one of the command's private tools.
    pub fn common_tool(&self, name: &str) -> Option<&Arc<Tool>> {
        self.context.run_context.tool(name).filter(|common| self.tools().iter().any(|tool| Arc::ptr_eq(tool, common)))
    }

    pub fn transcript(entries: &[Arc<Entry>]) -> String {
        request::transcript(entries)
    }

    pub fn plan(&self, tool: &Tool, arguments: &Map<String, Value>) -> Result<Plan, ToolError> {
        tool.plan(arguments, self.context.clone())
    }

    /// Takes a plan through the gate as a call of `tool`, and returns its work. With `is_approved`, the user has approved
    /// the call already and is not asked again.
    pub async fn permit(
        &self,
        tool: &str,
        arguments: &Map<String, Value>,
        plan: Plan,
        is_approved: bool,
    ) -> Result<impl Future<Output = Result<String, ToolError>> + use<>, Refused> {
        let stopped = |halt| Refused { ends_run: true, ..Refused::new(ToolStatus::Cancelled, ToolError::from(halt).0) };
        self.context.check_cancel().map_err(stopped)?;
        let mut plan = self.without_keys(plan.or_call_of(tool, arguments));
        // The earlier approval did not say that the edit puts a secret into another file.
        plan.find_new_secret(&self.context.run_context).await;
        let consent =
            if is_approved && plan.new_secrets.is_empty() { Consent::Given } else { Consent::Ask(&self.context) };
        let outcome = authorize(&self.context.run_context, plan, consent).await.map_err(stopped)?;
        if outcome.as_ref().is_err_and(|refused| refused.ends_run) {
            self.report(Report::Declined);
        }
        let work = outcome?.work;
        let reports = self.reports.downgrade();
        Ok(async move {
            let mut output = work.await?;
            let halted = output.halt.take().map(|halt| match halt {
                Halt::Declined => Report::Declined,
                other => Report::Failed(other.into()),
            });
            if let Some(reports) = reports.upgrade() {
                for report in output.run_result.take().map(Report::Submitted).into_iter().chain(halted) {
                    let _ = reports.send(report);
                }
            }
            output.into_text()
        })
    }

    /// Removes keys from the parts of the plan that an approval shows and stores.
    fn without_keys(&self, mut plan: Plan) -> Plan {
        if let Some(preview) = plan.preview.take() {
            let redact = self.redact.clone();
            plan.preview = Some(Box::pin(preview.map_ok(move |diff| redact(&diff))));
        }
        let title = self.context.run_context.filter().mask(&(self.redact)(&plan.title)).into_owned();
        plan.contains_key = title != plan.title;
        plan.title = title;
        plan
    }
}
