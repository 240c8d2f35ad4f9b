//! Asks the user about approvals.
//!
//! An approval of this editor's own run opens a dialog, but only if the user has been idle since their last command. A
//! dialog takes the keys, so typing could answer it. Every waiting approval is also a set of code actions.

use std::collections::HashMap;
use std::sync::Arc;

use lsp_types::MessageType;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;
use vantage_protocol::markdown::fenced;
use vantage_protocol::{Answer, Approval, ApprovalId, Decision, Problem};

use super::diagnostics::shortened;
use super::server::Server;
use crate::client::segment;
use crate::editor::socket::Socket;
use crate::terminal::sanitize;

/// A dialog shows this many lines of a diff. A code action shows all of it.
const DIFF_LINES: usize = 20;
const OWN_WORDS: &str = "To answer in your own words, write a `vantage:` comment and open the code actions on it.";

#[derive(Default)]
pub struct Approvals {
    waiting: Mutex<Vec<Approval>>,
    /// The approvals that the user was told about, each with its dialog if it has one. Dropping a dialog withdraws it.
    announced: Mutex<HashMap<ApprovalId, Option<AbortOnDropHandle<()>>>>,
}

pub struct Choice {
    pub title: String,
    pub answer: Answer,
}

impl Approvals {
    pub fn waiting(&self) -> Vec<Approval> {
        self.waiting.lock().clone()
    }
}

/// Takes the complete list of waiting approvals.
pub fn replace(server: &Arc<Server>, waiting: Vec<Approval>) {
    server.approvals.announced.lock().retain(|id, _| waiting.iter().any(|approval| approval.id == *id));
    *server.approvals.waiting.lock() = waiting;
    announce(server);
}

/// Call this again when a run is known to be this editor's, because its first approval may have come earlier.
pub fn announce(server: &Arc<Server>) {
    let mut announced = server.approvals.announced.lock();
    for approval in server.approvals.waiting() {
        let id = approval.id.clone();
        let needs_text = approval.choices.as_ref().is_some_and(Vec::is_empty);
        let opens_dialog =
            server.runs.contains(&approval.run) && server.user.is_idle_since_last_command() && !needs_text;
        match (announced.get(&id), opens_dialog) {
            (None | Some(None), true) => {
                announced.insert(id, Some(AbortOnDropHandle::new(tokio::spawn(ask(server.clone(), approval)))));
            }
            (None, false) => {
                point_to_code_actions(server, &approval);
                announced.insert(id, None);
            }
            _ => {}
        }
    }
}

pub fn choices(approval: &Approval) -> Vec<Choice> {
    let choice = |title: &str, decision, reason: Option<&String>| Choice {
        title: shortened(title, 200),
        answer: Answer { decision, reason: reason.cloned() },
    };
    if let Some(offered) = &approval.choices {
        let answers = offered.iter().map(|text| choice(text, Decision::Allow, Some(text)));
        return answers.chain([choice("No answer", Decision::Deny, None)]).collect();
    }
    let mut choices = vec![choice("Allow", Decision::Allow, None)];
    if let Some(what) = &approval.always_allows {
        choices.push(choice(&format!("Always allow {what}"), Decision::Always, None));
    }
    if let Some(what) = &approval.conversation_allows {
        choices.push(choice(&format!("Allow {what} for this conversation"), Decision::Conversation, None));
    }
    choices.push(choice("Deny", Decision::Deny, None));
    choices
}

pub async fn answer(socket: &Socket, id: &ApprovalId, answer: &Answer) -> Result<(), Problem> {
    socket.post::<Value>(&format!("/v1/approvals/{}", segment(id.as_str())), answer).await.map(drop)
}

/// Describes the whole call in Markdown.
pub fn details(approval: &Approval) -> String {
    let place = format!("Asked in {} because {}.", approval.workspace.display(), approval.reason);
    let diff = approval.diff.as_ref().map(|diff| fenced("diff", diff)).unwrap_or_default();
    format!("{}\n\n{}\n\n{diff}", fenced("", &approval.title), fenced("", &place))
}

async fn ask(server: Arc<Server>, approval: Approval) {
    let mut choices = choices(&approval);
    // A stray key must never give a lasting grant.
    choices.retain(|choice| matches!(choice.answer.decision, Decision::Allow | Decision::Deny));
    let actions: Vec<_> = choices.iter().map(|choice| json!({ "title": choice.title })).collect();
    let params = json!({ "type": MessageType::WARNING, "message": question(&approval), "actions": actions });
    let picked = server.peer.request("window/showMessageRequest", params).await.unwrap_or_default();
    let Some(choice) = choices.into_iter().find(|choice| picked["title"] == choice.title) else {
        return point_to_code_actions(&server, &approval);
    };
    if let Some(socket) = server.connection.current() {
        // This fails if another client has answered first.
        tokio::spawn(async move { answer(&socket, &approval.id, &choice.answer).await });
    }
}

fn question(approval: &Approval) -> String {
    if approval.choices.is_some() {
        return sanitize(&format!("{}\n{OWN_WORDS}", approval.title));
    }
    let mut lines = vec![approval.title.clone(), format!("Asked because {}.", approval.reason)];
    let mut diff = approval.diff.iter().flat_map(|diff| diff.lines());
    lines.extend(diff.by_ref().take(DIFF_LINES).map(String::from));
    lines.extend(diff.next().map(|_| "The diff is longer. A code action shows all of it.".into()));
    sanitize(&lines.join("\n"))
}

fn point_to_code_actions(server: &Server, approval: &Approval) {
    let mut message = format!("Vantage waits for your answer in the code actions: {}", shortened(&approval.title, 200));
    if approval.choices.is_some() {
        message = format!("{message} {OWN_WORDS}");
    }
    server.peer.show(MessageType::WARNING, &message);
}
