//! Adds messages to threads that exist.

use std::collections::HashMap;
use std::sync::Arc;

use vantage_agent::{Agent, ToolContext};
use vantage_protocol::{
    Delivery, Env, ErrorCode, NewRun, Problem, RequestOutcome, Role, Thread, ThreadId, ThreadKind, ThreadMessage,
    ThreadReply, ThreadStatus,
};
use vantage_secrets::Check;
use vantage_store::Store;
use vantage_workspace::{Editor, Workspace};

use super::listing::{get, load, records, root_of_thread};
use super::work::refuse_if_sent;
use super::{Record, answer, blank_text, checked_text, is_request, only};

const DEFAULT_REQUEST: &str = "Make the change that this thread calls for.";

/// Adds the user's message. A closed thread opens again.
pub async fn reply(
    agent: &Arc<Agent>,
    editor: Option<Arc<dyn Editor>>,
    id: ThreadId,
    ThreadReply { text, answer, args, setup, settings, env }: ThreadReply,
) -> Result<Thread, Problem> {
    let record = load(agent.store(), id).await?;
    let workspace = Workspace::new(root_of_thread(&record), editor.clone());
    let env = env.unwrap_or_else(Env::current);
    let message = users_message(agent, &workspace, &env, &text).await?;
    if answer.unwrap_or(!is_request(&record) && record.kind != ThreadKind::Comment) {
        let request = NewRun { args, setup, settings, env: Some(env), ..NewRun::default() };
        answer::start(agent, &workspace, id, message, request).await?;
    } else {
        let message = message.ok_or_else(blank_text)?;
        let add = |record: &mut Record| {
            if is_request(record) {
                return queue(record, message.clone());
            }
            record.messages.push(ThreadMessage { to_model: record.kind == ThreadKind::Question, ..message.clone() });
            if record.status != ThreadStatus::Sent {
                record.status = ThreadStatus::Open;
            }
            Ok(())
        };
        agent.store().update_threads(&[id], add).await?;
    }
    get(agent.store(), editor, id).await
}

/// Queues the thread for the next round. A finding or a comment keeps its kind.
pub async fn request_change(
    agent: &Agent,
    editor: Option<Arc<dyn Editor>>,
    id: ThreadId,
    text: &str,
) -> Result<Thread, Problem> {
    let workspace = Workspace::new(root_of_thread(&load(agent.store(), id).await?), None);
    let message = users_message(agent, &workspace, &Env::current(), text).await?;
    let change = |record: &mut Record| {
        match record.kind {
            ThreadKind::Finding | ThreadKind::Comment => record.details.is_request = true,
            _ => record.kind = ThreadKind::Request,
        }
        match message.clone() {
            None if record.status == ThreadStatus::Pending => Ok(()),
            message => queue(record, message.unwrap_or_else(|| ThreadMessage::new(Role::User, DEFAULT_REQUEST))),
        }
    };
    agent.store().update_threads(&[id], change).await?;
    get(agent.store(), editor, id).await
}

/// Notes that an agent that Vantage did not start has read the messages that these threads have in the list.
pub async fn mark_read(store: &Store, threads: &[Thread]) -> Result<(), Problem> {
    let is_queued = |message: &ThreadMessage| message.delivery == Some(Delivery::Queued);
    let pending = threads.iter().filter(|it| it.status == ThreadStatus::Pending && it.messages.iter().any(is_queued));
    let counts: HashMap<_, _> = pending.map(|thread| (thread.id, thread.messages.len())).collect();
    if counts.is_empty() {
        return Ok(());
    }
    let mark = |record: &mut Record| {
        let read = record.messages.iter_mut().take(counts[&record.id]);
        read.for_each(|message| message.delivery = message.delivery.and(Some(Delivery::Sent)));
        Ok(())
    };
    store.update_threads(&Vec::from_iter(counts.keys().copied()), mark).await.map(drop)
}

/// Adds the message of an agent that Vantage did not start. With an outcome, the message settles a request.
pub async fn reply_as_agent(
    context: &ToolContext,
    author: String,
    id: ThreadId,
    text: &str,
    outcome: Option<RequestOutcome>,
) -> Result<ThreadStatus, Problem> {
    let store = context.run_context.store();
    let mut message = ThreadMessage { author: Some(author), ..ThreadMessage::new(Role::Model, checked_text(text)?) };
    if message.text.is_empty() {
        return Err(blank_text());
    }
    context.run_context.filter().mask_in_place(&mut message.text);
    // An agent may answer only the threads of its own workspace.
    let mut own = records(store, context.workspace(), None).await?;
    own.retain(|record| record.id == id);
    only(own, id)?;
    let add = |record: &mut Record| {
        refuse_if_sent(record)?;
        let outcome = outcome.filter(|_| is_request(record));
        if record.status == ThreadStatus::Pending && outcome.is_none() {
            let detail = format!("Thread {id} is a change request. Give `status`: done, declined or needs_answer.");
            return Err(ErrorCode::InvalidRequest.because(detail));
        }
        if outcome.is_some() {
            // A message that came after the agent had read the thread stays queued.
            let has_read = record.messages.iter().any(|message| message.delivery == Some(Delivery::Sent));
            for message in &mut record.messages {
                message.delivery.take_if(|delivery| *delivery == Delivery::Sent || !has_read);
            }
        }
        let unread = record.messages.iter().position(|message| outcome.is_some() && message.delivery.is_some());
        record.messages.insert(unread.unwrap_or(record.messages.len()), ThreadMessage { outcome, ..message.clone() });
        record.status = match outcome {
            _ if record.status.is_closed() => record.status,
            _ if unread.is_some() => ThreadStatus::Pending,
            Some(outcome) => outcome.into(),
            None if record.kind == ThreadKind::Question => ThreadStatus::Answered,
            None => record.status,
        };
        Ok(())
    };
    Ok(only(store.update_threads(&[id], add).await?, id)?.status)
}

/// A message that arrives during a round waits for the next round.
fn queue(record: &mut Record, message: ThreadMessage) -> Result<(), Problem> {
    if !record.details.work.as_ref().is_some_and(|work| work.is_round) {
        refuse_if_sent(record)?;
    }
    if record.status != ThreadStatus::Sent {
        record.status = ThreadStatus::Pending;
    }
    record.messages.push(ThreadMessage { to_model: true, delivery: Some(Delivery::Queued), ..message });
    Ok(())
}

/// Returns `None` for a blank text.
async fn users_message(
    agent: &Agent,
    workspace: &Workspace,
    env: &Env,
    text: &str,
) -> Result<Option<ThreadMessage>, Problem> {
    let mut text = checked_text(text)?;
    agent.secrets.refresh(Some(workspace.root()), env, Check::Quick).await;
    agent.secrets.filter.mask_in_place(&mut text);
    Ok((!text.is_empty()).then(|| ThreadMessage::new(Role::User, text)))
}
