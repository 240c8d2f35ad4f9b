//! Turns approvals into ACP permission requests. Any client may answer an approval, so the request is withdrawn when
//! another client does.

use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind as Kind, RequestPermissionOutcome, RequestPermissionRequest, SessionId,
    SessionUpdate, ToolCall, ToolCallContent, ToolCallId, ToolCallStatus, ToolCallUpdate,
    ToolCallUpdateFields as Fields,
};
use futures::StreamExt;
use futures::future::{AbortHandle, Abortable, BoxFuture};
use futures::stream::FuturesUnordered;
use vantage_protocol::{Answer, Approval, ApprovalId, Decision, RunId};

use super::calls;
use super::rpc::Peer;
use super::transcript::Transcript;

const ANSWER_LATER: &str = "The user will answer in their next message. End your turn now.";

/// An approval and the editor's answer. There is no answer if the editor dismissed the request.
type Answered = (Approval, Option<Answer>);

pub struct PermissionRequests {
    peer: Peer,
    session: SessionId,
    open: Vec<OpenRequest>,
    requests: FuturesUnordered<Abortable<BoxFuture<'static, Answered>>>,
}

struct OpenRequest {
    id: ApprovalId,
    run: RunId,
    /// A placeholder tool call, for an approval that belongs to no call in this conversation, such as a sub-agent's.
    placeholder: Option<ToolCallId>,
    request: AbortHandle,
}

impl PermissionRequests {
    pub fn new(peer: Peer, session: SessionId) -> Self {
        Self { peer, session, open: Vec::new(), requests: FuturesUnordered::new() }
    }

    pub fn denial() -> Answer {
        Answer { decision: Decision::Deny, reason: None }
    }

    pub fn ask(&mut self, approval: Approval, transcript: &mut Transcript) {
        if self.open.iter().any(|open_request| open_request.id == approval.id) {
            return;
        }
        let known = approval.call.as_deref().map(|call| transcript.call(call, &approval.tool));
        let call = known.clone().unwrap_or_else(|| ToolCallId::new(approval.id.to_string()));
        let placeholder = known.is_none().then(|| call.clone());
        if placeholder.is_some() {
            transcript.send(SessionUpdate::ToolCall(ToolCall::new(call.clone(), &approval.title)));
        }
        let fields = Fields::new().title(approval.title.clone()).kind(calls::kind(&approval.tool));
        let call = ToolCallUpdate::new(call, fields.content(content(&approval, transcript)));
        let (options, answers): (Vec<_>, Vec<_>) = choices(&approval).into_iter().unzip();
        let sent = self.peer.send_request(RequestPermissionRequest::new(self.session.clone(), call, options.clone()));

        let id = approval.id.clone();
        let run = approval.run.clone();
        let (request, registration) = AbortHandle::new_pair();
        let answered = async move {
            let Ok(RequestPermissionOutcome::Selected(selected)) = sent.block_task().await.map(|reply| reply.outcome)
            else {
                return (approval, None);
            };
            let chosen = options.iter().zip(answers).find(|(option, _)| option.option_id == selected.option_id);
            (approval, chosen.map(|(_, answer)| answer))
        };
        self.requests.push(Abortable::new(Box::pin(answered), registration));
        self.open.push(OpenRequest { id, run, placeholder, request });
    }

    /// Waits for the editor's next answer. Returns `None` if no request is open.
    pub async fn answered(&mut self) -> Option<Answered> {
        loop {
            if let Ok(answered) = self.requests.next().await? {
                return Some(answered);
            }
        }
    }

    pub fn resolve(&mut self, id: &ApprovalId, decision: Decision, transcript: &Transcript) {
        let status = if decision == Decision::Deny { ToolCallStatus::Failed } else { ToolCallStatus::Completed };
        self.open
            .extract_if(.., |open_request| open_request.id == *id)
            .for_each(|open_request| open_request.end(status, transcript));
    }

    /// Withdraws the requests of one run, or of all runs.
    pub fn withdraw(&mut self, run: Option<&RunId>, transcript: &Transcript) {
        let ended = self.open.extract_if(.., |open_request| run.is_none_or(|run| open_request.run == *run));
        ended.for_each(|open_request| open_request.end(ToolCallStatus::Failed, transcript));
    }
}

impl OpenRequest {
    /// Aborting drops the request, which makes the SDK cancel it.
    fn end(self, status: ToolCallStatus, transcript: &Transcript) {
        self.request.abort();
        if let Some(call) = self.placeholder {
            transcript.update(call, Fields::new().status(status));
        }
    }
}

fn content(approval: &Approval, transcript: &Transcript) -> Vec<ToolCallContent> {
    let hunks = approval.diff.as_deref().map(|patch| (patch, calls::hunks(patch, &transcript.root)));
    let mut content: Vec<_> = match hunks {
        Some((patch, hunks)) if hunks.is_empty() => vec![calls::code_block(patch)],
        hunks => hunks.into_iter().flat_map(|(_, hunks)| hunks).map(Into::into).collect(),
    };
    let hint = approval.hint.as_ref().map(|hint| format!("\n{hint}")).unwrap_or_default();
    content.extend(
        approval.choices.is_none().then(|| calls::code_block(&format!("Asked because {}.{hint}", approval.reason))),
    );
    content
}

fn choices(approval: &Approval) -> Vec<(PermissionOption, Answer)> {
    let choice = |id: &str, name: &str, kind, decision, reason: Option<&str>| {
        (PermissionOption::new(id.to_owned(), name, kind), Answer { decision, reason: reason.map(Into::into) })
    };
    let Some(choices) = &approval.choices else {
        let conversation = approval.conversation_allows.as_ref().map(|what| {
            let name = format!("Allow {what} for this conversation");
            choice("conversation", &name, Kind::AllowAlways, Decision::Conversation, None)
        });
        let always = approval
            .always_allows
            .as_ref()
            .map(|what| choice("always", &format!("Always allow {what}"), Kind::AllowAlways, Decision::Always, None));
        return [
            Some(choice("allow", "Allow", Kind::AllowOnce, Decision::Allow, None)),
            always,
            conversation,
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
        choice("words", "Answer in my next message", Kind::AllowOnce, Decision::Allow, Some(ANSWER_LATER)),
        choice("deny", "No answer", Kind::RejectOnce, Decision::Deny, None),
    ];
    offered.chain(others).collect()
}
