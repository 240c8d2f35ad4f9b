//! `vantage threads`: lists the threads of the current folder's workspace, starts and answers them, and sends requests.

pub mod blame;
mod print;

use std::process::ExitCode;

use clap::{Args, Subcommand};
use reqwest::{Method, RequestBuilder};
use serde_json::{Map, Value};
use vantage_config::Paths;
use vantage_protocol::{
    ApprovalMode, ChangeRequest, DeletedThreads, Env, ErrorCode, NewRun, NewThread, Problem, Role, RunAccepted, Thread,
    ThreadId, ThreadKind, ThreadList, ThreadReply, ThreadStatus,
};

use crate::ask::{approval_mode, catch_interrupts, follow::follow, latest_chat};
use crate::client::{Client, current_folder, fetch};
use crate::launch;
use crate::location::Location;
use crate::terminal::{print_line, print_stderr};

#[derive(Args)]
#[command(args_conflicts_with_subcommands = true)]
pub struct Threads {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    list: List,
}

#[derive(Args)]
struct List {
    /// Also list the closed threads
    #[arg(long)]
    all: bool,
    /// Print one JSON object on each line, with paths from the workspace's root
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
struct Message {
    /// The file or the lines that the thread is about. By default, it is about the whole workspace
    #[arg(long, value_name = "FILE[:LINE[-LINE]]")]
    at: Option<Location>,
    #[arg(required = true)]
    text: Vec<String>,
}

#[derive(Args)]
struct ModelChoice {
    /// provider/model, or the name of a preset
    #[arg(long, short)]
    model: Option<String>,
}

#[derive(Subcommand)]
enum Action {
    /// List the open threads, grouped by what they need. This is the default
    List(List),
    /// Print a thread's messages and hunks
    Show {
        id: ThreadId,
        /// Print the thread as JSON
        #[arg(long)]
        json: bool,
    },
    /// Ask a question, and print the answer
    Ask {
        #[command(flatten)]
        model: ModelChoice,
        #[command(flatten)]
        message: Message,
    },
    /// Queue a change request for the next round, and print its id
    Request {
        /// Turn this thread into the request. The text is then optional
        #[arg(long, value_name = "ID", conflicts_with = "at")]
        thread: Option<ThreadId>,
        /// The file or the lines to change. By default, the request is about the whole workspace
        #[arg(long, value_name = "FILE[:LINE[-LINE]]")]
        at: Option<Location>,
        #[arg(required_unless_present = "thread")]
        text: Vec<String>,
    },
    /// Write a comment for a pull request, and print its id. No model is called
    Comment(Message),
    /// Reply to a thread. A reply to a request waits for the next round
    Reply {
        /// Have a model answer now, even in a request or a comment
        #[arg(long)]
        answer: bool,
        /// Only store the reply
        #[arg(long, conflicts_with = "answer")]
        no_answer: bool,
        #[command(flatten)]
        model: ModelChoice,
        id: ThreadId,
        /// With no text, a message that got no answer is sent again
        text: Vec<String>,
    },
    /// Send the pending requests to a model that can edit, and print how each turned out
    Send(Round),
    /// Close a thread as dealt with
    Resolve { id: ThreadId },
    /// Close a thread as unwanted
    Dismiss { id: ThreadId },
    /// Open a closed thread again
    Reopen { id: ThreadId },
    /// Cancel the run that works on a thread
    Cancel { id: ThreadId },
    /// Delete the closed threads
    Clear,
}

#[derive(Args)]
struct Round {
    /// Send the round to this conversation
    #[arg(long, short, value_name = "ID")]
    session: Option<String>,
    /// Send the round to this project's latest chat
    #[arg(long = "continue", short, conflicts_with = "session")]
    continue_latest: bool,
    #[command(flatten)]
    model: ModelChoice,
    /// What tools may do without asking: edits or auto
    #[arg(long, value_name = "MODE", value_parser = approval_mode)]
    approval: Option<ApprovalMode>,
    /// Send only these requests
    ids: Vec<ThreadId>,
}

impl Threads {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        let act = |id: ThreadId, action: &str| client.request(Method::POST, &format!("/v1/threads/{id}/{action}"));
        match self.action.unwrap_or(Action::List(self.list)) {
            Action::List(list) => list.print(&client).await?,
            Action::Show { id, json } => {
                let thread: Thread = fetch(client.get(&format!("/v1/threads/{id}"))).await?;
                if json { crate::json::print(&thread) } else { print::thread(&thread) }
            }
            Action::Ask { model, message: Message { at, text } } => {
                let question = NewThread { settings: model.settings(), ..new_thread(ThreadKind::Question, at, &text)? };
                return follow_answer(&client, create(&client, &question)?).await;
            }
            Action::Request { thread: Some(id), text, .. } => {
                print_id(act(id, "request").json(&ChangeRequest { text: text.join(" ") })).await?;
            }
            Action::Request { at, text, .. } => {
                print_id(create(&client, &new_thread(ThreadKind::Request, at, &text)?)?).await?;
            }
            Action::Comment(Message { at, text }) => {
                print_id(create(&client, &new_thread(ThreadKind::Comment, at, &text)?)?).await?;
            }
            Action::Reply { answer, no_answer, model, id, text } => {
                let reply = ThreadReply {
                    text: text.join(" "),
                    answer: (answer || no_answer).then_some(answer),
                    settings: model.settings(),
                    env: Some(Env::current()),
                    ..ThreadReply::default()
                };
                return follow_answer(&client, act(id, "reply").json(&reply)).await;
            }
            Action::Send(round) => return round.send(&client).await,
            Action::Resolve { id } => print::row(&fetch(act(id, "resolve")).await?),
            Action::Dismiss { id } => print::row(&fetch(act(id, "dismiss")).await?),
            Action::Reopen { id } => print::row(&fetch(act(id, "reopen")).await?),
            Action::Cancel { id } => drop(fetch::<Thread>(act(id, "cancel")).await?),
            Action::Clear => {
                let DeletedThreads { count } = fetch(here(client.request(Method::DELETE, "/v1/threads"))?).await?;
                print_line(&format!("Deleted {count} closed thread(s)."));
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

impl List {
    async fn print(self, client: &Client) -> Result<(), Problem> {
        let mut items = threads(client).await?;
        items.retain(|thread| self.all || !thread.status.is_closed());
        if self.json {
            crate::json::print_each(&items);
        } else if items.is_empty() {
            print_stderr("No threads. Start one with `vantage threads ask` or `vantage threads request`.");
        } else {
            print::grouped(items);
        }
        Ok(())
    }
}

impl Round {
    async fn send(self, client: &Client) -> Result<ExitCode, Problem> {
        let session = if self.continue_latest { Some(latest_chat(client).await?) } else { self.session };
        let ids: Vec<_> = self.ids.iter().map(ThreadId::to_string).collect();
        let query = [("session", session), ("threads", (!ids.is_empty()).then(|| ids.join(",")))];
        let settings = self.model.settings();
        let request = NewRun { settings, approval: self.approval, env: Some(Env::current()), ..NewRun::default() };
        let interrupts = catch_interrupts()?;
        let run: RunAccepted = fetch(here(client.post("/v1/threads/send", &request))?.query(&query)).await?;
        let ending = follow(client, &run, interrupts).await;
        for thread in threads(client).await.iter().flatten() {
            print::result_of_round(thread, &run.id);
        }
        ending
    }
}

impl ModelChoice {
    fn settings(self) -> Map<String, Value> {
        self.model.into_iter().map(|model| ("model".into(), model.into())).collect()
    }
}

fn new_thread(kind: ThreadKind, at: Option<Location>, text: &[String]) -> Result<NewThread, Problem> {
    Ok(NewThread {
        kind,
        text: text.join(" "),
        path: at.as_ref().map(Location::absolute_path).transpose()?,
        range: at.and_then(|at| at.range),
        source: None,
        version: None,
        blame: false,
        answer: None,
        args: Default::default(),
        setup: Map::new(),
        settings: Map::new(),
        env: Some(Env::current()),
    })
}

fn here(request: RequestBuilder) -> Result<RequestBuilder, Problem> {
    Ok(request.query(&[("workspace", current_folder()?)]))
}

fn create(client: &Client, thread: &NewThread) -> Result<RequestBuilder, Problem> {
    here(client.post("/v1/threads", thread))
}

async fn threads(client: &Client) -> Result<Vec<Thread>, Problem> {
    Ok(fetch::<ThreadList>(here(client.get("/v1/threads"))?).await?.items)
}

async fn print_id(request: RequestBuilder) -> Result<(), Problem> {
    print_line(&fetch::<Thread>(request).await?.id.to_string());
    Ok(())
}

/// Sends a message, and prints the answer if a model gives one now.
async fn follow_answer(client: &Client, request: RequestBuilder) -> Result<ExitCode, Problem> {
    let interrupts = catch_interrupts()?;
    let thread: Thread = fetch(request).await?;
    let id = thread.id;
    let Some(last) = thread.messages.last() else { return Ok(ExitCode::SUCCESS) };
    if last.role == Role::Notice && last.run.is_none() {
        let detail = format!("{} To try again, run `vantage threads reply {id}`.", last.text);
        return Err(ErrorCode::Conflict.because(detail));
    }
    let is_being_answered = thread.status == ThreadStatus::Sent && last.to_model && last.delivery.is_none();
    match thread.session.clone().zip(thread.run.clone()).filter(|_| is_being_answered || last.role != Role::User) {
        Some((session, run)) => {
            print_stderr(&format!("Thread {id}"));
            // Each answer has a session of its own, so its events start at the session's first.
            follow(client, &RunAccepted { id: run, session, cursor: "0".into() }, interrupts).await
        }
        None => {
            print::row(&thread);
            Ok(ExitCode::SUCCESS)
        }
    }
}
