//! The `answer` command, which answers the user's last message in a thread. Each answer has a session of its own.

use std::sync::Arc;

use vantage_agent::{Agent, Definition, Destination, Invocation, RunContext, Submission, Turn, fenced};
use vantage_protocol::{
    Context, LineRange, NewRun, Problem, Role, RunId, SessionId, SessionKind, Thread, ThreadId, ThreadMessage,
};
use vantage_workspace::Workspace;

use super::work::{self, RunEnd};
use super::{Describer, Record, blank_text, follow_renames, locate, only};
use crate::{explain, review};

pub const COMMAND: &str = "answer";
/// How much of the conversation that wrote the lines the model gets.
const TRANSCRIPT_BYTES: usize = 40_000;

/// Adds the message and starts the run. With no message, the user's last one is sent again. If the run is refused, the
/// thread gets a notice that says why.
pub async fn start(
    agent: &Arc<Agent>,
    workspace: &Workspace,
    id: ThreadId,
    message: Option<ThreadMessage>,
    request: NewRun,
) -> Result<(), Problem> {
    follow_renames(agent.store(), workspace.root()).await?;
    let claim = |record: &mut Record| {
        record.messages.extend(message.clone().map(|message| ThreadMessage { to_model: true, ..message }));
        question_of(record).ok_or_else(blank_text)?;
        work::mark_sent(record, false)
    };
    let record = only(agent.store().update_threads(&[id], claim).await?, id)?;
    if let Err(refusal) = submit(agent, workspace, record, request).await {
        work::finish(agent, &[id], RunEnd { run: None, model: None, outcome: Err(refusal.detail) }).await?;
    }
    Ok(())
}

pub async fn define(invocation: Invocation) -> Result<Definition, Problem> {
    let run_context = invocation.run_context.clone();
    let record = work::threads_of(&invocation).await?.remove(0);
    let thread = locate(run_context.store(), &run_context.workspace, vec![record.clone()]).await?.remove(0);
    let mut describer = Describer::new(&run_context);
    let earlier = &record.messages[..question_of(&record).unwrap_or_default()];
    let mut text = format!("The user writes in {}.\n", Describer::heading(&thread));
    if invocation.code.is_none() {
        text += &describer.code(&thread).await;
    }
    text += &describer.discussion(&thread, earlier).await;

    let base = explain::question(invocation).await?.with_hidden_text(include_str!("prompts/answer.md"));
    let mut definition = base.with_quotes(None, text, describer.quoted_files(), &run_context).await;
    if let Some(rules) = review::rules_for_thread(&run_context, &record).await? {
        run_context.skip_instructions();
        definition.instructions.extend(rules);
    }
    if let Some((session, run)) = &record.details.blamed_run {
        definition = with_blamed_run(definition, &run_context, session, run).await?;
    }
    Ok(Definition { session: SessionKind::Single, on_end: Some(work::finish_on_end(vec![record.id])), ..definition })
}

async fn submit(agent: &Arc<Agent>, workspace: &Workspace, record: Record, mut request: NewRun) -> Result<(), Problem> {
    request.command = Some(COMMAND.into());
    request.prompt = question_of(&record).map(|index| record.messages[index].text.clone()).unwrap_or_default();
    request.args.threads = vec![record.id];
    let thread = locate(agent.store(), workspace, vec![record]).await?.remove(0);
    if let Thread { path: Some(path), line: Some(start), end_line: Some(end), stale: false, version: None, .. } = thread
    {
        let path = Some(path.into());
        let range = Some(LineRange { start, end });
        request.context = vec![Context::Code { path, language: None, text: None, range, cursor: None, version: None }];
    }
    let destination = Destination::Workspace(workspace.root().into());
    work::submit(agent, Submission { destination, request, editor: workspace.editor().cloned() }).await.map(drop)
}

/// Returns the index of the user's message that has no answer yet.
fn question_of(record: &Record) -> Option<usize> {
    let index = record.messages.iter().rposition(|message| message.role != Role::Notice)?;
    Some(index).filter(|_| record.messages[index].to_model && record.messages[index].delivery.is_none())
}

async fn with_blamed_run(
    mut definition: Definition,
    run_context: &RunContext,
    session: &SessionId,
    run: &RunId,
) -> Result<Definition, Problem> {
    if !run_context.may_read_conversation(session).await {
        let text = "The conversation that wrote these lines is private, so you cannot see it. Tell the user so.";
        return Ok(definition.with_hidden_text(text));
    }
    let mut transcript = Turn::transcript(&run_context.store().entries_of_run(session, run).await?);
    let room = TRANSCRIPT_BYTES.min(run_context.request_capacity() / 3);
    if transcript.len() > room {
        let middle =
            transcript.floor_char_boundary(room / 2)..transcript.ceil_char_boundary(transcript.len() - room / 2);
        transcript.replace_range(middle, "\n[…]\n");
    }
    if transcript.is_empty() {
        return Ok(definition.with_hidden_text("The conversation that wrote these lines has been deleted."));
    }
    definition.quoted_files.extend(run_context.store().seen_or_quoted_files(session).await?);
    Ok(definition
        .with_hidden_text(&format!("A model wrote these lines in this exchange:\n{}", fenced("", &transcript))))
}
