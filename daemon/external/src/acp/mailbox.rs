//! Passes an agent's messages to the current turn.
//!
//! A message that arrives between turns is dropped, unless it shows that the agent has gone on working by itself. That
//! message and all later ones are held for the next turn.

use std::sync::OnceLock;

use agent_client_protocol as acp;
use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    AgentRequest, MessageId, RequestPermissionOutcome, RequestPermissionResponse, SessionNotification, SessionUpdate,
};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{oneshot, watch};
use vantage_protocol::ToolAnswer;

use crate::acp::options::SessionFeatures;

pub enum Inbound {
    Update(Box<SessionNotification>),
    Request(Box<AgentRequest>, Responder),
    /// A tool call that arrived through `vantage mcp`.
    Tool {
        name: String,
        arguments: Map<String, Value>,
        answer: oneshot::Sender<ToolAnswer>,
    },
}

#[derive(Default)]
pub struct Mailbox {
    listener: Mutex<Option<UnboundedSender<Inbound>>>,
    /// `None` unless the agent may go on by itself.
    holding: Mutex<Option<Holding>>,
    has_held: watch::Sender<bool>,
    pub features: Mutex<SessionFeatures>,
    /// The first line of the agent's output that was not an ACP message.
    pub invalid_line: OnceLock<String>,
}

struct Holding {
    /// The last message of the turn before. A late chunk of that message is not new work.
    last_message: Option<MessageId>,
    held: Vec<Inbound>,
}

impl Mailbox {
    pub fn post(&self, inbound: Inbound) {
        if let Inbound::Update(notification) = &inbound {
            self.features.lock().apply_update(&notification.update);
        }
        let undelivered = match &*self.listener.lock() {
            Some(listener) => listener.send(inbound).err().map(|error| error.0),
            None => Some(inbound),
        };
        let Some(inbound) = undelivered else { return };
        match (&mut *self.holding.lock(), inbound) {
            (Some(holding), inbound) if !holding.held.is_empty() || holding.is_new_work(&inbound) => {
                holding.held.push(inbound);
                self.has_held.send_replace(true);
            }
            (_, Inbound::Request(request, responder)) => reject_between_turns(&request, responder),
            _ => {}
        }
    }

    /// Returns a receiver that gets the held messages, and then the agent's messages until it is closed or dropped.
    pub fn listen(&self) -> UnboundedReceiver<Inbound> {
        let (listener, inbox) = unbounded_channel();
        for inbound in self.holding.lock().take().into_iter().flat_map(|holding| holding.held) {
            let _ = listener.send(inbound);
        }
        self.has_held.send_replace(false);
        *self.listener.lock() = Some(listener);
        inbox
    }

    /// Holds new work from the time that the listener closes until the next one listens.
    pub fn hold_new_work(&self, last_message: Option<MessageId>) {
        *self.holding.lock() = Some(Holding { last_message, held: Vec::new() });
    }

    pub fn has_new_work(&self) -> bool {
        *self.has_held.borrow()
    }

    pub async fn until_new_work(&self) {
        let _ = self.has_held.subscribe().wait_for(|has_held| *has_held).await;
    }
}

impl Holding {
    fn is_new_work(&self, inbound: &Inbound) -> bool {
        let Inbound::Update(notification) = inbound else { return false };
        match &notification.update {
            SessionUpdate::AgentMessageChunk(chunk) | SessionUpdate::AgentThoughtChunk(chunk) => {
                chunk.message_id.is_none() || chunk.message_id != self.last_message
            }
            SessionUpdate::ToolCall(_) => true,
            _ => false,
        }
    }
}

fn reject_between_turns(request: &AgentRequest, responder: Responder) {
    let _ = responder.respond_with_result(match request {
        AgentRequest::RequestPermissionRequest(_) => {
            Ok(json!(RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled)))
        }
        _ => Err(acp::Error::request_cancelled().data("No turn is under way.")),
    });
}
