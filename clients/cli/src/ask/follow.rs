//! Shows a run's events until it ends, and turns its status into an exit code.

use std::io;
use std::process::ExitCode;

use futures::StreamExt;
use tokio::signal::unix::Signal;
use vantage_protocol::{
    Cancel, EntryBody, ErrorCode, Event, Level, Problem, RunAccepted, RunResult, RunStatus, SessionEvent, ToolStatus,
};

use super::answer::Answer;
use super::progress::Progress;
use super::question::Questions;
use super::summary;
use crate::client::{self, Client};
use crate::jobs;
use crate::terminal::print_stderr;

/// The exit code that a shell gives a command that Ctrl-C ended.
pub const INTERRUPTED: u8 = 130;

/// What goes to stdout while a run is followed.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Answer,
    /// Each event of the run, as a line of JSON.
    Events,
    /// The caller prints the run's result.
    Nothing,
}

pub struct Ending {
    pub code: ExitCode,
    pub result: Option<RunResult>,
}

pub async fn follow(client: &Client, run: &RunAccepted, interrupts: Signal) -> Result<ExitCode, Problem> {
    Ok(follow_as(client, run, interrupts, Output::Answer).await?.code)
}

pub async fn follow_as(
    client: &Client,
    run: &RunAccepted,
    mut interrupts: Signal,
    output: Output,
) -> Result<Ending, Problem> {
    let session = format!("/v1/sessions/{}", run.session);
    let cancel = || client::send(client.post(&format!("{session}/cancel"), &Cancel { run: Some(run.id.clone()) }));
    let mut events = client::events(client.get(&format!("{session}/events")).query(&[("after", &run.cursor)])).await?;
    let mut view = View {
        answer: if output == Output::Answer { Answer::new() } else { Answer::discarded() },
        progress: if output == Output::Events { Progress::hidden() } else { Progress::new() },
        questions: Questions::new(),
        prints_only_result: false,
        command: String::new(),
        has_failed_call: false,
    };
    let mut cancelled = false;
    let mut has_jobs = false;
    view.progress.waiting("Thinking");
    loop {
        let event = tokio::select! {
            next = events.next() => match next {
                Some(next) if next.event.run() == Some(&run.id) => {
                    if output == Output::Events && let Err(error) = write_event(&next, run) {
                        cancel().await?;
                        return Err(write_error(error));
                    }
                    next.event
                }
                Some(SessionEvent { event, .. }) => {
                    has_jobs |= event == Event::JobsChanged;
                    continue;
                }
                None => break,
            },
            Some((approval, input)) = view.questions.answered() => {
                input.send(client, &approval).await;
                continue;
            }
            _ = interrupts.recv() => {
                if std::mem::replace(&mut cancelled, true) {
                    return Ok(Ending { code: INTERRUPTED.into(), result: None });
                }
                tokio::spawn(cancel());
                continue;
            }
        };
        if let Event::RunFinished { status, result, error, totals, .. } = event {
            if let Some(RunResult::Answer { markdown }) = result.as_ref().filter(|_| view.prints_only_result) {
                view.answer.complete(markdown).map_err(write_error)?;
            }
            view.progress.hide();
            view.answer.end().map_err(write_error)?;
            client::mark_read(client, &run.session).await;
            if totals.is_some_and(|totals| totals.calls > 0) {
                summary::print(client, run).await;
            }
            if has_jobs {
                jobs::reminders(client, &run.session).await.iter().flatten().for_each(|line| print_stderr(line));
            }
            if status == RunStatus::Completed && view.command == "plan" {
                print_stderr(
                    "To start the work, run `vantage plan approve`. With --edit, you can change the plan first.",
                );
            }
            let code = match status {
                RunStatus::Completed if view.command == "shell" && view.has_failed_call => Ok(ExitCode::FAILURE),
                RunStatus::Completed => Ok(ExitCode::SUCCESS),
                RunStatus::Cancelled if cancelled => Ok(INTERRUPTED.into()),
                _ => error.map_or(Ok(ExitCode::FAILURE), Err),
            };
            return Ok(Ending { code: code?, result });
        }
        // Nobody reads the answer any more, as after `| head`.
        if let Err(error) = view.show(event) {
            cancel().await?;
            return Err(write_error(error));
        }
    }
    let _ = view.answer.end();
    let session = &run.session;
    let detail =
        format!("The daemon went away. The conversation is stored: `vantage ask --session {session}` goes on.");
    Err(ErrorCode::DaemonUnavailable.because(detail))
}

/// Adds the session to the event, so that a script can go on with the conversation.
fn write_event(event: &SessionEvent, run: &RunAccepted) -> io::Result<()> {
    let mut line = serde_json::to_value(event)?;
    line["session"] = run.session.as_str().into();
    crate::json::write(&line)
}

fn write_error(error: io::Error) -> Problem {
    ErrorCode::Internal.because(format!("Cannot write the answer: {error}."))
}

struct View {
    answer: Answer,
    progress: Progress,
    questions: Questions,
    /// Stdout is a pipe, and gets the result of the run instead of the model's messages.
    prints_only_result: bool,
    command: String,
    has_failed_call: bool,
}

impl View {
    fn show(&mut self, event: Event) -> io::Result<()> {
        let Self { answer, progress, questions, prints_only_result, command, has_failed_call } = self;
        if matches!(event, Event::ApprovalAnswered { .. } | Event::EntryAdded { .. }) {
            questions.withdraw();
        }
        match event {
            Event::RunQueued { .. } => progress.waiting("Waiting for an earlier run or a hook"),
            Event::RunStarted { model, extracts_result, command: started, .. } => {
                *command = started;
                *prints_only_result = extracts_result && !answer.streams();
                progress.waiting(&format!("Asking {model}"));
            }
            Event::RunRetrying { wait_ms, error, .. } => {
                progress.hide();
                answer.reset_to("")?;
                progress.note(&format!("{error} Trying again in {:.1} s.", wait_ms as f64 / 1000.0));
                progress.waiting("Waiting");
            }
            Event::TextDelta { text, .. } if answer.streams() => {
                progress.hide();
                answer.extend(&text)?;
            }
            Event::EntryReset { text, .. } => {
                progress.hide();
                answer.reset_to(&text)?;
            }
            Event::ApprovalRequested { approval } => {
                progress.hide();
                questions.ask(approval);
            }
            Event::ToolPreparing { calls, .. } => {
                calls.last().into_iter().for_each(|call| progress.preparing(call));
            }
            Event::ToolStarted { title, .. } => progress.waiting(&title),
            // A question that is open at the terminal must stay in view.
            Event::HookRunning { title: Some(title), .. } if !questions.is_open() => progress.waiting(&title),
            Event::EntryAdded { entry } => {
                progress.hide();
                match &entry.body {
                    EntryBody::Assistant(_) if *prints_only_result => {}
                    EntryBody::Assistant(message) => return answer.complete(&message.text()),
                    EntryBody::Tool(result) if command == "shell" => {
                        *has_failed_call = result.status != ToolStatus::Ok;
                        return answer.write_plain(&result.text);
                    }
                    EntryBody::Tool(result) => progress.tool(result),
                    // An error comes again with the end of the run.
                    EntryBody::Notice(notice) if notice.level == Level::Error => return Ok(()),
                    EntryBody::Notice(notice) => print_stderr(&notice.text),
                    EntryBody::Compaction(compaction) => print_stderr(&compaction.text),
                    EntryBody::User(_) => {}
                }
                progress.waiting("Thinking");
            }
            _ => {}
        }
        Ok(())
    }
}
