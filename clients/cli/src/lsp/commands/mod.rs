//! The commands that code actions run. An editor that can ask for text may also run them directly.

mod comment;
mod invocation;
mod prompts;
mod threads;

use std::sync::Arc;

use lsp_types::{ExecuteCommandParams, MessageType};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;
use vantage_protocol::{Answer, Decision, ErrorCode, Hunk, HunkId, LineRange, Problem, Resolution, Resolve};

use super::server::Server;
use super::{answers, approvals, items};
use invocation::Invocation;

#[derive(Clone, Copy, PartialEq)]
pub enum Name {
    Explain,
    Annotate,
    Review,
    Rewrite,
    Action,
    Ask,
    Request,
    Reply,
    Send,
    Threads,
    Fix,
    Resolve,
    Dismiss,
    Hunks,
    Approve,
    ShowApproval,
    ShowAnswer,
    Cancel,
}

const NAMES: [(Name, &str); 18] = [
    (Name::Explain, "vantage.explain"),
    (Name::Annotate, "vantage.annotate"),
    (Name::Review, "vantage.review"),
    (Name::Rewrite, "vantage.rewrite"),
    (Name::Action, "vantage.action"),
    (Name::Ask, "vantage.ask"),
    (Name::Request, "vantage.request"),
    (Name::Reply, "vantage.reply"),
    (Name::Send, "vantage.send"),
    (Name::Threads, "vantage.threads"),
    (Name::Fix, "vantage.fix"),
    (Name::Resolve, "vantage.resolve"),
    (Name::Dismiss, "vantage.dismiss"),
    (Name::Hunks, "vantage.hunks"),
    (Name::Approve, "vantage.approve"),
    (Name::ShowApproval, "vantage.showApproval"),
    (Name::ShowAnswer, "vantage.showAnswer"),
    (Name::Cancel, "vantage.cancel"),
];

/// The one argument of every command. A plain string stands for `text`.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Arguments {
    /// An open document. Without it, the command is about the first workspace folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uri: Option<Url>,
    /// The version of the document that `lines` refer to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lines: Option<LineRange>,
    /// Set when nothing is selected. `lines` is then the cursor's line, and this is the cursor's byte offset in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cursor: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// `text` comes from the comment at `lines`, and the command removes that comment.
    pub uses_comment: bool,
    /// The thread, finding, action, approval or run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolution: Option<Resolution>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hunks: Option<Vec<HunkId>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
}

impl Name {
    pub fn all() -> Vec<&'static str> {
        NAMES.iter().map(|(_, command)| *command).collect()
    }

    pub fn command(self) -> &'static str {
        NAMES.iter().find(|(name, _)| *name == self).map_or("", |(_, command)| command)
    }
}

/// Starts the command, and does not wait for it. Editors give up on a slow request, and Emacs blocks during one.
pub fn start(server: &Arc<Server>, params: ExecuteCommandParams) -> Result<(), String> {
    let known = NAMES.iter().find(|(_, command)| *command == params.command);
    let (name, _) = *known.ok_or_else(|| format!("there is no command `{}`", params.command))?;
    let arguments = match params.arguments.into_iter().next() {
        None => Arguments::default(),
        Some(Value::String(text)) => Arguments { text: Some(text), ..Arguments::default() },
        Some(object) => serde_json::from_value(object).map_err(|error| error.to_string())?,
    };
    let server = server.clone();
    tokio::spawn(async move {
        if let Err(problem) = run(&server, name, arguments).await {
            server.peer.show(MessageType::ERROR, &problem.detail);
        }
    });
    Ok(())
}

async fn run(server: &Arc<Server>, name: Name, arguments: Arguments) -> Result<(), Problem> {
    let mut invocation = Invocation::new(server, arguments).await?;
    if matches!(name, Name::Rewrite | Name::Action | Name::Fix) {
        invocation.check_disk()?;
    }
    let removed = comment::take(&mut invocation).await?;
    let outcome = dispatch(name, &invocation).await;
    let Err(mut problem) = outcome else { return Ok(()) };
    if let Some(removed) = removed
        && !removed.put_back(server).await
    {
        problem.detail = format!("{} Your comment was: {}", problem.detail, invocation.text()?);
    }
    Err(problem)
}

async fn dispatch(name: Name, invocation: &Invocation) -> Result<(), Problem> {
    let Invocation { server, socket, arguments, .. } = invocation;
    match name {
        Name::Explain => prompts::explain(invocation).await,
        Name::Annotate => prompts::annotate(invocation).await,
        Name::Review => prompts::review(invocation).await,
        Name::Rewrite => prompts::rewrite(invocation).await,
        Name::Action => prompts::action(invocation).await,
        Name::Ask => threads::ask(invocation).await,
        Name::Request => threads::request(invocation).await,
        Name::Reply => threads::reply(invocation).await,
        Name::Send => threads::send(invocation).await,
        Name::Threads => threads::show(invocation).await,
        Name::Fix => threads::fix(invocation).await,
        Name::Resolve => threads::post(invocation, "resolve", json!({})).await.map(drop),
        Name::Dismiss => threads::post(invocation, "dismiss", json!({})).await.map(drop),
        Name::Hunks => resolve_hunks(invocation).await,
        Name::Approve => {
            let decision = arguments.decision.ok_or_else(|| missing("decision"))?;
            let answer = Answer { decision, reason: arguments.text.clone() };
            approvals::answer(socket, &invocation.id()?.to_owned().into(), &answer).await
        }
        Name::ShowApproval => {
            let id = invocation.id()?;
            let approval = server.approvals.waiting().into_iter().find(|approval| approval.id.as_str() == id);
            let approval = approval.ok_or_else(|| ErrorCode::NotFound.because("That call no longer waits."))?;
            invocation.show("approval", &approvals::details(&approval)).await
        }
        Name::ShowAnswer => {
            let last = server.answers.last().ok_or_else(|| ErrorCode::NotFound.because("There is no answer yet."))?;
            answers::open(server, &last).await;
            Ok(())
        }
        Name::Cancel => server.runs.cancel(socket, arguments.id.clone().map(Into::into).as_ref()).await,
    }
}

async fn resolve_hunks(invocation: &Invocation) -> Result<(), Problem> {
    let Invocation { server, socket, arguments, .. } = invocation;
    let action = arguments.resolution.ok_or_else(|| missing("resolution"))?;
    let resolve = Resolve { path: invocation.file()?.into(), action, hunks: arguments.hunks.clone() };
    let line_count = arguments.uri.as_ref().and_then(|uri| server.documents.with(uri, |it| it.text.lines().count()));
    // Only a change on disk can remove a new file, or restore a file's mode.
    let is_about_file = |hunk: &Hunk| hunk.whole_file || (hunk.old.is_empty() && Some(hunk.count) == line_count);
    let is_about_lines = !items::current(server, &resolve.path).await.changes.hunks.iter().any(is_about_file);
    let _in_document = (action != Resolution::Accept && is_about_lines).then(|| invocation.edit_in_document());
    socket.post::<Value>("/v1/changes", &resolve).await.map(drop)
}

fn missing(argument: &str) -> Problem {
    ErrorCode::InvalidRequest.because(format!("This command needs `{argument}`. Run it from the code actions."))
}
