//! `vantage ask --best-of`: follows several attempts at one prompt, and prints the table that compares them.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use futures::StreamExt;
use vantage_protocol::{
    Apply, BestOf, BoardEvent, BoardRow, Cancel, ErrorCode, NewBestOf, Problem, RankedAttempt, RunStatus,
};

use super::follow::INTERRUPTED;
use super::progress::Progress;
use super::question::Questions;
use crate::client::{Client, current_folder, events, fetch, send, session_route};
use crate::sessions::worktree::apply;
use crate::terminal::{print_line, print_stderr};

/// Exits with 0 if the best attempt has completed, and has passed the check if there is one.
pub async fn run(client: &Client, new: NewBestOf, as_json: bool) -> Result<ExitCode, Problem> {
    let mut interrupts = super::catch_interrupts()?;
    let mut progress = Progress::new();
    progress.waiting("Making the worktrees");
    let mut group: BestOf = fetch(client.post("/v1/best-of", &new).query(&[("workspace", current_folder()?)])).await?;
    let mut boards = events(client.get("/v1/board/events").query(&[("limit", 0)])).await?;
    let mut questions = Questions::new();
    let mut asked = HashSet::new();
    let mut rows: Vec<BoardRow> = Vec::new();
    let mut is_cancelled = false;
    while !group.finished {
        tokio::select! {
            next = boards.next() => {
                let stopped = "The daemon went away. `vantage sessions board` shows the attempts.";
                let BoardEvent::Changed { items } = next.ok_or_else(|| ErrorCode::DaemonUnavailable.because(stopped))?;
                rows = items;
                rows.retain(|row| group.attempts.iter().any(|ranked| ranked.session == row.session.id));
                group = fetch(client.get(&format!("/v1/best-of/{}", group.id))).await?;
            }
            Some((approval, input)) = questions.answered() => input.send(client, &approval).await,
            _ = interrupts.recv() => {
                if std::mem::replace(&mut is_cancelled, true) {
                    return Ok(INTERRUPTED.into());
                }
                for RankedAttempt { session, .. } in &group.attempts {
                    send(client.post(&session_route(session, "/cancel"), &Cancel::default())).await?;
                }
            }
        }
        let waiting: Vec<_> = rows.iter().flat_map(|row| &row.approvals).collect();
        if questions.open_id().is_some_and(|open| waiting.iter().all(|approval| approval.id != *open)) {
            questions.withdraw();
        }
        if questions.is_open() {
            continue;
        }
        if let Some(approval) = waiting.into_iter().find(|approval| asked.insert(approval.id.clone())) {
            progress.hide();
            questions.ask(approval.clone());
        } else {
            let ended = group.attempts.iter().filter(|ranked| ranked.attempt.status.is_some()).count();
            progress.waiting(&format!("{ended} of {} attempts have ended", group.attempts.len()));
        }
    }
    progress.hide();
    questions.withdraw();
    if as_json {
        crate::json::print(&group)
    } else {
        group.table.iter().for_each(|line| print_line(line))
    }
    for RankedAttempt { attempt, .. } in &group.attempts {
        attempt.error.iter().for_each(|error| print_stderr(&format!("Attempt {}: {error}", attempt.number)));
    }
    if is_cancelled {
        return Ok(INTERRUPTED.into());
    }
    if !as_json {
        offer(client, &group.attempts, &mut questions).await?;
    }
    let best = &group.attempts[0].attempt;
    let is_good = best.status == Some(RunStatus::Completed) && (new.check.is_none() || best.passed == Some(true));
    Ok(if is_good { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// On a terminal, lets the user take one attempt.
async fn offer(client: &Client, attempts: &[RankedAttempt], questions: &mut Questions) -> Result<(), Problem> {
    let question = "Type the # of the attempt to apply, or press Enter to decide later:";
    let typed = if io::stdout().is_terminal() { questions.read_line(question).await } else { None };
    let number = typed.and_then(|line| line.trim().parse().ok());
    if let Some(chosen) = attempts.iter().find(|ranked| Some(ranked.attempt.number) == number) {
        return apply(client, chosen.session.as_str(), Apply { all: false, remove: true }).await;
    }
    let best = &attempts[0].session;
    print_stderr(&format!("To see the first attempt, run `vantage sessions diff {best}`."));
    print_stderr(&format!("To take it and discard the others, run `vantage sessions apply --remove {best}`."));
    Ok(())
}
