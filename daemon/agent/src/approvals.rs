//! Holds the approvals that wait until a client answers them.

use std::collections::HashSet;

use parking_lot::Mutex;
use tokio::sync::{oneshot, watch};
use vantage_protocol::{Answer, Approval, ApprovalId, Decision, ErrorCode, Problem, TypedReply};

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
        self.take(id).and_then(|reply| reply.send(answer).ok()).ok_or_else(|| not_waiting(id))
    }

    /// Answers with what the user has typed. Returns `None` if the text is no answer.
    pub fn reply(&self, id: &ApprovalId, reply: &TypedReply) -> Result<Option<Decision>, Problem> {
        let approval = self.list().into_iter().find(|approval| approval.id == *id).ok_or_else(|| not_waiting(id))?;
        let Some(answer) = meaning_of(reply, &approval) else { return Ok(None) };
        let decision = answer.decision;
        self.answer(id, answer).map(|()| Some(decision))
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

fn not_waiting(id: &ApprovalId) -> Problem {
    ErrorCode::NotFound.because(format!("No approval `{id}` is waiting. It was answered, or its run has ended."))
}

fn meaning_of(reply: &TypedReply, approval: &Approval) -> Option<Answer> {
    let text = reply.text.trim_start_matches('\u{feff}').trim();
    if let Some(choices) = &approval.choices {
        // Where the choices are numbers themselves, a number means the choice with that text.
        let by_text = choices.iter().find(|choice| choice.to_lowercase() == text.to_lowercase());
        let by_number = text.parse().ok().and_then(|number: usize| choices.get(number.checked_sub(1)?));
        let chosen = by_text.or(by_number);
        // Before a command, Vantage itself asks whether to save files. That question has no use for other text.
        if chosen.is_none() && approval.tool == "bash" && !reply.other_text_denies {
            return None;
        }
        let decision = if text.is_empty() { Decision::Deny } else { Decision::Allow };
        return Some(Answer { decision, reason: Some(chosen.map_or(text, String::as_str).into()) });
    }
    let decision = match &*text.to_lowercase() {
        "" => return None,
        "y" | "yes" => Decision::Allow,
        "a" | "always" => Decision::Always,
        "c" | "e" | "conversation" => Decision::Conversation,
        "n" | "no" => Decision::Deny,
        _ => return reply.other_text_denies.then(|| Answer { decision: Decision::Deny, reason: Some(text.into()) }),
    };
    Some(Answer { decision, reason: None })
}
