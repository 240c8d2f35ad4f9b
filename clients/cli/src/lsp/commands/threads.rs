//! The commands that start, answer, show and close threads.

use lsp_types::MessageType;
use serde_json::{Value, json};
use vantage_protocol::{Env, Problem, RunAccepted, Thread, ThreadKind, ThreadList, ThreadStatus};

use super::invocation::Invocation;
use crate::client::segment;
use crate::lsp::markdown::{SEPARATOR, located_thread};
use crate::lsp::runs::{self, Outcome};

const QUEUED: &str = "The request is pending. The code action \"Send the pending change requests\" starts the work.";

pub async fn ask(invocation: &Invocation) -> Result<(), Problem> {
    show_answer(invocation, create(invocation, ThreadKind::Question).await?).await
}

/// With an `id`, an existing thread becomes the request.
pub async fn request(invocation: &Invocation) -> Result<(), Problem> {
    match invocation.arguments.id {
        Some(_) => post(invocation, "request", json!({ "text": text_or_blank(invocation) })).await?,
        None => create(invocation, ThreadKind::Request).await?,
    };
    invocation.inform(QUEUED);
    Ok(())
}

pub async fn reply(invocation: &Invocation) -> Result<(), Problem> {
    let reply = json!({ "text": text_or_blank(invocation), "env": Env::current() });
    show_answer(invocation, post(invocation, "reply", reply).await?).await
}

pub async fn send(invocation: &Invocation) -> Result<(), Problem> {
    let Invocation { server, socket, .. } = invocation;
    let run: RunAccepted =
        socket.post(&invocation.route("/v1/threads/send"), &json!({ "env": Env::current() })).await?;
    let outcome = runs::follow(server, socket, &run, "Working on change requests").await?;
    let ThreadList { items, .. } = socket.get(&invocation.route("/v1/threads")).await?;
    let of_round = items.iter().filter(|it| it.messages.iter().any(|message| message.run.as_ref() == Some(&run.id)));
    let statuses: Vec<_> = of_round.map(|thread| format!("{} ({})", thread.title, thread.status.label())).collect();
    match outcome {
        Outcome::Cancelled => invocation.inform("Cancelled."),
        Outcome::Completed(_) => invocation.inform(&format!("The round has ended: {}", statuses.join(", "))),
    }
    Ok(())
}

/// Opens one thread, or all open threads of the workspace. That includes threads that have no line to be shown on.
pub async fn show(invocation: &Invocation) -> Result<(), Problem> {
    if let Some(id) = &invocation.arguments.id {
        let thread = invocation.socket.get(&format!("/v1/threads/{}", segment(id))).await?;
        return invocation.show("thread", &located_thread(&thread)).await;
    }
    let ThreadList { mut items, .. } = invocation.socket.get(&invocation.route("/v1/threads")).await?;
    items.retain(|thread| !thread.status.is_closed());
    if items.is_empty() {
        invocation.inform("There are no open threads.");
        return Ok(());
    }
    items.sort_by_key(|thread| thread.group);
    invocation.show("threads", &items.iter().map(located_thread).collect::<Vec<_>>().join(SEPARATOR)).await
}

pub async fn fix(invocation: &Invocation) -> Result<(), Problem> {
    let route = invocation.route(&format!("/v1/review/findings/{}/fix", segment(invocation.id()?)));
    let _in_document = invocation.edit_in_document();
    invocation.socket.post::<Value>(&route, &json!({ "env": Env::current() })).await.map(drop)
}

/// Posts to one of the thread's routes, such as `dismiss`.
pub async fn post(invocation: &Invocation, action: &str, body: Value) -> Result<Thread, Problem> {
    invocation.socket.post(&format!("/v1/threads/{}/{action}", segment(invocation.id()?)), &body).await
}

async fn create(invocation: &Invocation, kind: ThreadKind) -> Result<Thread, Problem> {
    let mut new = json!({ "kind": kind, "text": invocation.text()?, "env": Env::current() });
    if let Ok(path) = invocation.file() {
        new["path"] = json!(path);
        new["range"] = json!(invocation.arguments.lines);
        new["source"] = invocation.document(|document| document.buffer_state().text)?.into();
    }
    invocation.socket.post(&invocation.route("/v1/threads"), &new).await
}

/// The user's message is stored by now. So a failure is shown here, and does not put the comment back.
async fn show_answer(invocation: &Invocation, thread: Thread) -> Result<(), Problem> {
    let Invocation { server, socket, .. } = invocation;
    let warn = |text: &str| server.peer.show(MessageType::ERROR, text);
    match (thread.status, thread.session.clone().zip(thread.run.clone())) {
        (ThreadStatus::Pending, _) => invocation.inform(QUEUED),
        (ThreadStatus::Failed, _) => warn(thread.messages.last().map_or("", |message| &message.text)),
        (ThreadStatus::Sent | ThreadStatus::Answered, Some((session, id))) => {
            let run = RunAccepted { id, session, cursor: "0".into() };
            match runs::follow(server, socket, &run, "Answering").await {
                Ok(Outcome::Completed(_)) => {
                    return invocation.show_answer(&answered(invocation, &thread).await?).await;
                }
                Ok(Outcome::Cancelled) => invocation.inform("Cancelled."),
                Err(problem) => warn(&problem.detail),
            }
        }
        _ => invocation.inform("The reply is stored."),
    }
    Ok(())
}

/// Returns the thread as Markdown, once the daemon has added the run's answer to it.
async fn answered(invocation: &Invocation, asked: &Thread) -> Result<String, Problem> {
    let mut changes = invocation.socket.subscribe("/v1/threads/events").await?;
    loop {
        let thread: Thread = invocation.socket.get(&format!("/v1/threads/{}", asked.id)).await?;
        let is_working = thread.status == ThreadStatus::Sent && thread.run == asked.run;
        if !is_working || changes.next::<Value>().await.is_none() {
            return Ok(located_thread(&thread));
        }
    }
}

fn text_or_blank(invocation: &Invocation) -> &str {
    invocation.arguments.text.as_deref().unwrap_or_default()
}
