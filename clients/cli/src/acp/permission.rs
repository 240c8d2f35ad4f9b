//! Approvals, as requests for permission. Any client may answer one, so a request is withdrawn when another has.

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind as Kind, RequestPermissionOutcome, RequestPermissionRequest, SessionId,
    SessionUpdate, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields as Fields,
};
use futures::StreamExt;
use futures::future::{AbortHandle, Abortable, BoxFuture};
use futures::stream::FuturesUnordered;
use vantage_protocol::{Answer, Approval, ApprovalId, Decision, RunId};

use super::transcript::Transcript;
use super::{Peer, calls};

const IN_WORDS: &str = "The user will answer in their next message. End your turn now.";

/// With no answer if the editor dismissed the request.
type Answered = (Approval, Option<Answer>);

pub struct Questions {
    peer: Peer,
    session: SessionId,
    open: Vec<Question>,
    requests: FuturesUnordered<Abortable<BoxFuture<'static, Answered>>>,
}

struct Question {
    id: ApprovalId,
    run: RunId,
    /// Made for an approval that belongs to no call of this conversation, such as a sub-agent's.
    stand_in: Option<ToolCallId>,
    request: AbortHandle,
}

impl Questions {
    pub fn new(peer: Peer, session: SessionId) -> Self {
        Self { peer, session, open: Vec::new(), requests: FuturesUnordered::new() }
    }

    pub fn refusal() -> Answer {
        Answer { decision: Decision::Deny, reason: None }
    }

    pub fn put(&mut self, approval: Approval, transcript: &mut Transcript) {
        if self.open.iter().any(|question| question.id == approval.id) {
            return;
        }
        let known = approval.call.as_deref().map(|call| transcript.call(call, &approval.tool));
        let call = known.clone().unwrap_or_else(|| ToolCallId::new(approval.id.to_string()));
        let stand_in = known.is_none().then(|| call.clone());
        if stand_in.is_some() {
            transcript.send(SessionUpdate::ToolCall(ToolCall::new(call.clone(), &approval.title)));
        }
        let fields = Fields::new().title(approval.title.clone()).kind(calls::kind(&approval.tool));
        let call = ToolCallUpdate::new(call, fields.content(content(&approval, transcript)));
        let (options, answers): (Vec<_>, Vec<_>) = choices(&approval).into_iter().unzip();
        let sent = self.peer.send_request(RequestPermissionRequest::new(self.session.clone(), call, options.clone()));

        let (id, run, (request, registration)) = (approval.id.clone(), approval.run.clone(), AbortHandle::new_pair());
        let answered = async move {
            let Ok(RequestPermissionOutcome::Selected(selected)) = sent.block_task().await.map(|reply| reply.outcome)
            else {
                return (approval, None);
            };
            let chosen = options.iter().zip(answers).find(|(option, _)| option.option_id == selected.option_id);
            (approval, chosen.map(|(_, answer)| answer))
        };
        self.requests.push(Abortable::new(Box::pin(answered), registration));
        self.open.push(Question { id, run, stand_in, request });
    }

    /// The editor's next answer. `None` if it is being asked nothing.
    pub async fn answered(&mut self) -> Option<Answered> {
        loop {
            if let Ok(answered) = self.requests.next().await? {
                return Some(answered);
            }
        }
    }

    pub fn settle(&mut self, id: &ApprovalId, decision: Decision, transcript: &Transcript) {
        let status = if decision == Decision::Deny { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
        self.open.extract_if(.., |question| question.id == *id).for_each(|question| question.end(status, transcript));
    }

    /// Those of one run, or all.
    pub fn withdraw(&mut self, run: Option<&RunId>, transcript: &Transcript) {
        let ended = self.open.extract_if(.., |question| run.is_none_or(|run| question.run == *run));
        ended.for_each(|question| question.end(ToolCallStatus::Failed, transcript));
    }
}

impl Question {
    /// The SDK cancels a request that is dropped.
    fn end(self, status: ToolCallStatus, transcript: &Transcript) {
        self.request.abort();
        if let Some(call) = self.stand_in {
            transcript.update(call, Fields::new().status(status));
        }
    }
}

fn content(approval: &Approval, transcript: &Transcript) -> Vec<ToolCallContent> {
    let hunks = approval.diff.as_deref().map(|patch| (patch, calls::hunks(patch, &transcript.root)));
    let mut content: Vec<_> = match hunks {
        Some((patch, hunks)) if hunks.is_empty() => vec![calls::verbatim(patch)],
        hunks => hunks.into_iter().flat_map(|(_, hunks)| hunks).map(Into::into).collect(),
    };
    let rule = approval.rule.as_ref().map(|rule| format!("\n\"Always allow\" saves: {rule}")).unwrap_or_default();
    content.extend(
        approval.choices.is_none().then(|| calls::verbatim(&format!("Asked because {}.{rule}", approval.reason))),
    );
    content
}

fn choices(approval: &Approval) -> Vec<(PermissionOption, Answer)> {
    let choice = |id: &str, name: &str, kind, decision, reason: Option<&str>| {
        (PermissionOption::new(id.to_owned(), name, kind), Answer { decision, reason: reason.map(Into::into) })
    };
    let Some(choices) = &approval.choices else {
        let always = || choice("always", "Always allow", Kind::AllowAlways, Decision::Always, None);
        return [
            Some(choice("allow", "Allow", Kind::AllowOnce, Decision::Allow, None)),
            approval.rule.is_some().then(always),
            Some(choice("deny", "Deny", Kind::RejectOnce, Decision::Deny, None)),
        ]
        .into_iter()
        .flatten()
        .collect();
    };
    let offered = choices.iter().zip(1..);
    let offered =
        offered.map(|(text, number)| choice(&format!("{number}"), text, Kind::AllowOnce, Decision::Allow, Some(text)));
    let others = [
        choice("words", "Answer in my next message", Kind::AllowOnce, Decision::Allow, Some(IN_WORDS)),
        choice("deny", "No answer", Kind::RejectOnce, Decision::Deny, None),
    ];
    offered.chain(others).collect()
}
