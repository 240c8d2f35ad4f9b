//! The `round` command, which carries out the pending requests in one run. It is a chat with one more tool.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::FutureExt;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::Mutex;
use vantage_agent::{
    Agent, Definition, Destination, FollowUp, Invocation, Plan, Submission, Tool, ToolContext, ToolError,
};
use vantage_policy::Effect;
use vantage_protocol::{
    ApprovalMode, Block, Delivery, ErrorCode, NewRun, Problem, RequestOutcome, Role, RunAccepted, Runtime, SessionId,
    ThreadId, ThreadStatus,
};
use vantage_store::RequestScope;
use vantage_store::threads::ThreadScope;
use vantage_workspace::Workspace;

use super::work::{self, RunEnd, report_of};
use super::{Describer, Record, checked_text, locate, records};
use crate::buddy::with_lens_and_context;
use crate::chat;

pub const COMMAND: &str = "round";
const REPORT_TOOL: &str = "report_request";

/// Held from choosing a round's requests until they are marked as sent.
static CHOOSING: Mutex<()> = Mutex::const_new(());

#[derive(Deserialize, JsonSchema)]
struct Report {
    /// The request's number.
    id: i64,
    status: RequestOutcome,
    /// For the user: what you changed, why you declined, or what you need to know.
    message: String,
    /// The files that you changed for this request.
    #[serde(default)]
    files: Vec<String>,
}

/// Sends the pending requests, or those of them that are in `chosen`, as one run.
///
/// With no `session`, a round that follows up on an earlier round continues that conversation. Any other starts a new one.
pub async fn send(
    agent: &Arc<Agent>,
    workspace: &Workspace,
    session: Option<SessionId>,
    chosen: Option<Vec<ThreadId>>,
    request: NewRun,
) -> Result<RunAccepted, Problem> {
    let store = agent.store();
    if let Some(request_id) = &request.request_id
        && let Some((id, session, after)) =
            store.run_by_request(request_id, RequestScope::Workspace(workspace.root())).await?
    {
        return Ok(RunAccepted { id, session, cursor: after.to_string() });
    }
    if let Some(session) = &session
        && agent.sessions.get(session).await?.workspace != workspace.root()
    {
        return Err(ErrorCode::InvalidRequest.because(format!("The session `{session}` is in another workspace.")));
    }
    let choosing = CHOOSING.lock().await;
    let mut pending = records(store, workspace, None).await?;
    pending.retain(|it| it.status == ThreadStatus::Pending && chosen.as_ref().is_none_or(|ids| ids.contains(&it.id)));
    let ids: Vec<_> = pending.iter().map(|record| record.id).collect();
    if let Some(id) = chosen.iter().flatten().find(|id| !ids.contains(id)) {
        return Err(ErrorCode::Conflict.because(format!("Thread {id} is not a pending request of this workspace.")));
    }
    if ids.is_empty() {
        let detail = "No request is pending. Add one with :VantageRequest or `vantage threads request`.";
        return Err(ErrorCode::Conflict.because(detail));
    }
    let claim = |record: &mut Record| match record.status {
        ThreadStatus::Pending => work::mark_sent(record, true),
        _ => Err(ErrorCode::Conflict.because(format!("Thread {} changed just now. Send the round again.", record.id))),
    };
    let sent = store.update_threads(&ids, claim).await?;
    drop(choosing);
    let accepted = submit(agent, workspace, session, sent, request).await;
    if let Err(refusal) = &accepted {
        work::finish(agent, &ids, RunEnd { run: None, model: None, outcome: Err(refusal.detail.clone()) }).await?;
    }
    accepted
}

pub async fn define(invocation: Invocation) -> Result<Definition, Problem> {
    if invocation.runtime == Runtime::Completion {
        let detail = "A round edits files, and the completion runtime has no tools. Use runtime=agent.";
        return Err(ErrorCode::InvalidRequest.because(detail));
    }
    let run_context = &invocation.run_context;
    let records = work::threads_of(&invocation).await?;
    let ids: Vec<_> = records.iter().map(|record| record.id).collect();
    let mut describer = Describer::new(run_context);
    let mut text = String::new();
    for thread in locate(run_context.store(), &run_context.workspace, records).await? {
        // The model already has the messages up to its last report in this conversation.
        let is_in_history = |run| invocation.history.iter().any(|entry| Some(&entry.run) == run);
        let known = thread.messages.iter().rposition(|it| it.outcome.is_some() && is_in_history(it.run.as_ref()));
        let new_messages = thread.messages[known.map_or(0, |index| index + 1)..].iter();
        let earlier: Vec<_> = new_messages.filter(|message| message.delivery.is_none()).cloned().collect();
        text += &format!("Request {} is in {}.\n", thread.id, Describer::heading(&thread));
        text += &describer.code(&thread).await;
        text += &describer.discussion(&thread, &earlier).await;
        text += "\n";
    }
    let base = with_lens_and_context(chat::chat(&invocation)?, &invocation).await?;
    let base = base.with_quotes(None, text, describer.quoted_files(), run_context).await;
    Ok(Definition {
        command_tools: vec![report_tool(ids.clone())],
        follow_up: Some(reminder(ids.clone())),
        on_end: Some(work::finish_on_end(ids)),
        approval: ApprovalMode::Edits,
        ..base.with_hidden_text(include_str!("prompts/round.md"))
    })
}

async fn submit(
    agent: &Arc<Agent>,
    workspace: &Workspace,
    session: Option<SessionId>,
    sent: Vec<Record>,
    mut request: NewRun,
) -> Result<RunAccepted, Problem> {
    let session = match session {
        None => earlier_session(agent, workspace, &sent, &request).await,
        named => named,
    };
    request.command = Some(COMMAND.into());
    request.args.threads = sent.iter().map(|record| record.id).collect();
    request.args.approve_plan = false;
    let mut parts = Vec::new();
    for thread in locate(agent.store(), workspace, sent).await? {
        let location = thread.location().map(|location| format!(" ({location})")).unwrap_or_default();
        let sent = thread.messages.iter().filter(|message| message.delivery == Some(Delivery::Sent));
        let texts: Vec<_> = sent.map(|message| message.text.as_str()).collect();
        parts.push(format!("Request {}{location}: {}", thread.id, texts.join("\n")));
    }
    parts.push(request.prompt);
    request.prompt = parts.join("\n\n").trim_end().into();
    let destination = session.map_or_else(|| Destination::Workspace(workspace.root().into()), Destination::Session);
    work::submit(agent, Submission { destination, request, editor: workspace.editor().cloned() }).await
}

/// Returns the conversation of the latest round that reported on one of the requests, if the model may continue it.
async fn earlier_session(
    agent: &Arc<Agent>,
    workspace: &Workspace,
    sent: &[Record],
    request: &NewRun,
) -> Option<SessionId> {
    let reports = sent.iter().flat_map(|record| &record.messages).filter(|message| message.outcome.is_some());
    let session = reports.filter(|report| report.session.is_some()).max_by_key(|it| it.created_at)?.session.clone()?;
    agent.sessions.get(&session).await.ok().filter(|it| it.workspace == workspace.root())?;
    let mut setup = request.setup.clone();
    setup.extend(request.settings.get("model").map(|model| ("model".into(), model.clone())));
    let root = workspace.root().to_owned();
    let run_context = vantage_agent::inspect::run_context(agent, root, setup, request.env.clone()).await.ok()?;
    run_context.may_read_conversation(&session).await.then_some(session)
}

fn report_tool(ids: Vec<ThreadId>) -> Tool {
    let description = "Tells the user how one of their numbered change requests has turned out.";
    Tool::new(REPORT_TOOL, description, move |report: Report, context| {
        if !ids.contains(&ThreadId(report.id)) {
            return Err(ToolError(format!("This round has no request {}. It has: {}.", report.id, list(&ids))));
        }
        let title = format!("report on request {}: {}", report.id, ThreadStatus::from(report.status).label());
        Ok(Plan::new(title, Effect::Interactive, store_report(report, context)))
    })
}

/// The report is stored at once, so that it outlives a crash. A second report on a request replaces the first.
async fn store_report(
    Report { id, status, message, files }: Report,
    context: ToolContext,
) -> Result<String, ToolError> {
    let run_context = &context.run_context;
    let run = (context.session().clone(), context.run().clone());
    let source =
        RunEnd { run: Some(run.clone()), model: Some(run_context.model_name().into()), outcome: Ok(String::new()) };
    let mut report = source.message(Role::Model, &run_context.filter().mask(&checked_text(&message)?));
    report.outcome = Some(status);
    let add = |record: &mut Record| {
        if let Some(earlier) = report_of(record, context.run()) {
            record.messages.remove(earlier);
        }
        // A reply that the user wrote during the round stays after the report, which does not answer it.
        let queued = record.messages.iter().position(|message| message.delivery == Some(Delivery::Queued));
        record.messages.insert(queued.unwrap_or(record.messages.len()), report.clone());
        if let Some(work) = &mut record.details.work {
            work.run = Some(run.clone());
            work.reported_files.clone_from(&files);
        }
        Ok(())
    };
    run_context.store().update_threads(&[ThreadId(id)], add).await?;
    Ok("The user has your report.".into())
}

/// Reminds a model once if it has reported on only some requests, since it has probably overlooked the others. A model that
/// reports on none has given its report in its last message.
fn reminder(ids: Vec<ThreadId>) -> FollowUp {
    let has_reminded = Arc::new(AtomicBool::new(false));
    Box::new(move |context| {
        let ids = ids.clone();
        let has_reminded = has_reminded.clone();
        async move {
            let records: Vec<Record> = context.run_context.store().threads(ThreadScope::Ids(&ids), None).await?;
            let unreported = records.iter().filter(|record| report_of(record, context.run()).is_none());
            let unreported: Vec<_> = unreported.map(|record| record.id).collect();
            if unreported.is_empty() || unreported.len() == records.len() || has_reminded.swap(true, Ordering::Relaxed)
            {
                return Ok(None);
            }
            let text =
                format!("These requests have no report: {}. Finish each, and call {REPORT_TOOL}.", list(&unreported));
            Ok(Some(vec![Block::Context { label: None, text }]))
        }
        .boxed()
    })
}

fn list(ids: &[ThreadId]) -> String {
    ids.iter().map(ThreadId::to_string).collect::<Vec<_>>().join(", ")
}
