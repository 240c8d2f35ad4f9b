//! Tools with which a guest reads the user's threads and answers them.

use std::fmt::Write;

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError};
use vantage_commands::threads::{self, Describer};
use vantage_policy::Effect;
use vantage_protocol::{RequestOutcome, Role, Thread, ThreadId, ThreadStatus};

/// After this many bytes, the list only counts the remaining threads.
const LIST_BYTES: usize = 40_000;

#[derive(Deserialize, JsonSchema)]
struct List {
    /// Shows only this thread, even if it is closed.
    id: Option<i64>,
    /// Also lists the open threads that wait for nobody, such as findings and annotations.
    #[serde(default)]
    all: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Answer {
    /// The thread's number.
    id: i64,
    /// Your answer, in Markdown.
    text: String,
    /// Required for a change request: how it has turned out.
    status: Option<RequestOutcome>,
}

pub fn tools() -> [Tool; 2] {
    let list_description = "List the user's review threads that wait for you: questions to answer and change requests to \
                            carry out, each with its code and messages. Answer each with answer_thread.";
    let answer_description = "Add your answer to a review thread. For a change request, make the change first.";
    [
        Tool::new("threads", list_description, |arguments, context| {
            Ok(Plan::new("threads".into(), Effect::Read, list(arguments, context)))
        }),
        Tool::new("answer_thread", answer_description, |arguments, context| {
            Ok(Plan::new("answer thread".into(), Effect::Interactive, answer(arguments, context)))
        }),
    ]
}

async fn list(List { id, all }: List, context: ToolContext) -> Result<String, ToolError> {
    let mut items = threads::list(context.run_context.store(), context.workspace(), None, None).await?.items;
    let mut describer = Describer::new(&context.run_context);
    items.retain(|thread| match id {
        Some(id) => thread.id == ThreadId(id),
        None => !thread.status.is_closed() && (all || is_waiting(thread)),
    });
    items.retain(|thread| !describer.is_hidden(thread));
    let mut text = String::new();
    let mut shown = 0;
    for (index, thread) in items.iter().enumerate() {
        if text.len() > LIST_BYTES {
            let ids: Vec<_> = items[index..].iter().map(|thread| thread.id.to_string()).collect();
            let _ = write!(text, "Ask for each of these further threads by its `id`: {}.", ids.join(", "));
            break;
        }
        let Thread { id, kind, status, .. } = thread;
        let _ = writeln!(text, "Thread {id} ({}, {}) is {}.", kind.name(), status.label(), Describer::heading(thread));
        text += &describer.code(thread).await;
        text += &describer.discussion(thread, &thread.messages).await;
        text += "\n";
        shown += 1;
    }
    threads::mark_read(context.run_context.store(), &items[..shown]).await?;
    Ok(if text.is_empty() { "No thread was found.".into() } else { text })
}

async fn answer(Answer { id, text, status }: Answer, context: ToolContext) -> Result<String, ToolError> {
    let author = crate::annotations::guest(&context);
    let status = threads::reply_as_agent(&context, author, ThreadId(id), &text, status).await?;
    if status == ThreadStatus::Pending {
        return Ok(format!("The user has your answer, but has added to thread {id} since you read it. Read it again."));
    }
    Ok(format!("The user has your answer. The status of thread {id} is \"{}\".", status.label()))
}

fn is_waiting(thread: &Thread) -> bool {
    let last = thread.messages.iter().rfind(|message| message.role != Role::Notice);
    let has_question = last.is_some_and(|message| message.to_model);
    thread.status == ThreadStatus::Pending || (thread.status != ThreadStatus::Sent && has_question)
}
