//! Questions that wait in the daemon until any client answers them.

use futures::Stream;
use tokio::sync::{oneshot, watch};
use vantage_protocol::{Activity, Answer, Approval, ApprovalId, ChangedFile, ErrorCode, Problem};

use crate::Agent;

#[derive(Default)]
pub(crate) struct Approvals(watch::Sender<Vec<(Approval, oneshot::Sender<Answer>)>>);

/// Withdraws its question when it is dropped.
pub(crate) struct Question<'a> {
    approvals: &'a Approvals,
    id: ApprovalId,
    pub answer: oneshot::Receiver<Answer>,
}

impl Approvals {
    pub fn ask(&self, approval: Approval) -> Question<'_> {
        let ((reply, answer), id) = (oneshot::channel(), approval.id.clone());
        self.0.send_modify(|waiting| waiting.push((approval, reply)));
        Question { approvals: self, id, answer }
    }

    fn take(&self, id: &ApprovalId) -> Option<oneshot::Sender<Answer>> {
        let mut reply = None;
        self.0.send_if_modified(|waiting| {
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

impl Agent {
    pub fn approvals(&self) -> Vec<Approval> {
        self.approvals.0.borrow().iter().map(|(approval, _)| approval.clone()).collect()
    }

    pub fn answer(&self, id: &ApprovalId, answer: Answer) -> Result<(), Problem> {
        self.approvals.take(id).and_then(|reply| reply.send(answer).ok()).ok_or_else(|| {
            ErrorCode::NotFound
                .because(format!("No approval `{id}` is waiting. It was answered, or its run has ended."))
        })
    }

    /// What waits for the user, now and whenever it changes, until the daemon stops.
    pub fn activity(self: std::sync::Arc<Self>) -> impl Stream<Item = Activity> {
        let (mut approvals, mut changes) = (self.approvals.0.subscribe(), self.changes.watch());
        approvals.mark_changed();
        changes.mark_changed();
        async_stream::stream! {
            loop {
                yield tokio::select! {
                    biased;
                    Ok(()) = approvals.changed() => Activity::Approvals { items: self.approvals() },
                    Ok(()) = changes.changed() => {
                        let files = changes.borrow_and_update().files.clone().into_iter();
                        Activity::Changes { files: files.map(|(path, serial)| ChangedFile { path, serial }).collect() }
                    }
                    () = self.stopped.cancelled() => return,
                };
            }
        }
    }
}
