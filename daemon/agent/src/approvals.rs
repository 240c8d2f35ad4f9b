//! Holds the approvals that wait until a client answers them.

use std::collections::HashSet;

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use vantage_protocol::{Answer, Approval, ApprovalId, ErrorCode, Problem};

/// Each waiting approval, with the channel for its answer.
type Waiting = Vec<(Approval, oneshot::Sender<Answer>)>;

#[derive(Default)]
pub struct Approvals {
    waiting: watch::Sender<Waiting>,
    given_hints: Mutex<HashSet<String>>,
}

/// A waiting approval. Dropping it withdraws the approval.
pub(crate) struct Question<'a> {
    approvals: &'a Approvals,
    id: ApprovalId,
    pub answer: oneshot::Receiver<Answer>,
}

impl Approvals {
    pub fn list(&self) -> Vec<Approval> {
        self.waiting.borrow().iter().map(|(approval, _)| approval.clone()).collect()
    }

    pub fn answer(&self, id: &ApprovalId, answer: Answer) -> Result<(), Problem> {
        self.take(id).and_then(|reply| reply.send(answer).ok()).ok_or_else(|| {
            ErrorCode::NotFound
                .because(format!("No approval `{id}` is waiting. It was answered, or its run has ended."))
        })
    }

    pub(crate) fn ask(&self, approval: Approval) -> Question<'_> {
        let (reply, answer) = oneshot::channel();
        let id = approval.id.clone();
        self.waiting.send_modify(|waiting| waiting.push((approval, reply)));
        Question { approvals: self, id, answer }
    }

    /// Returns the hint, unless an earlier approval has had it.
    pub(crate) fn once(&self, hint: String) -> Option<String> {
        self.given_hints.lock().insert(hint.clone()).then_some(hint)
    }

    pub(crate) fn watch(&self) -> watch::Receiver<Waiting> {
        self.waiting.subscribe()
    }

    fn take(&self, id: &ApprovalId) -> Option<oneshot::Sender<Answer>> {
        let mut reply = None;
        self.waiting.send_if_modified(|waiting| {
            reply = waiting.extract_if(.., |(approval, _)| approval.id == *id).next();
            reply.is_some()
        });
        reply.map(|(_, reply)| reply)
    }
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        self.approvals.take(&self.id);
    }
}
