//! The board: a live list of the conversations of all projects, with what each is doing.

use std::path::Path;

use futures::StreamExt;
use vantage_connection::client::session_route;
use vantage_protocol::{BoardEvent, BoardRow, BoardState, Problem};

use super::sessions::{LISTED_SESSIONS, is_used, item};
use crate::app::App;
use crate::daemon::Request;
use crate::panels::{Item, Picker};

pub fn open(app: &App) {
    let daemon = app.daemon.clone();
    let folder = app.folder.clone();
    let opening = async move {
        let events = daemon.events(Request::get("/v1/board/events").query("limit", LISTED_SESSIONS)).await?;
        let mut lists = events.map(move |BoardEvent::Changed { items: rows }| items(rows, &folder)).boxed_local();
        Ok::<_, Problem>((lists.next().await.unwrap_or_default(), lists))
    };
    app.spawn(opening, |app, opened| match opened {
        Ok((first, later)) => Picker::open_live(app, "Conversations", first, Some(later)),
        Err(problem) => app.transcript.error(&problem.detail),
    });
}

/// Tells the board that the user has seen the conversation's last run.
pub fn mark_read(app: &App) {
    if let Some(id) = app.conversation.id() {
        let request = Request::post(session_route(id, "/read"), &()).without_starting_daemon();
        app.try_fetch::<serde::de::IgnoredAny>(request, |_, _| {});
    }
}

fn items(mut rows: Vec<BoardRow>, folder: &str) -> Vec<Item> {
    rows.retain(|row| is_used(&row.session));
    // Another project's conversations come last, unless they wait for the user.
    rows.sort_by_key(|row| row.state != BoardState::Waiting && other_project(row, folder).is_some());
    let describe = |row: BoardRow| {
        let mut facts = vec![row.state.name().to_owned()];
        facts.extend(other_project(&row, folder));
        facts.extend(row.labels);
        facts.extend((!row.step.is_empty()).then_some(row.step));
        item(row.session, facts.join(" · "))
    };
    rows.into_iter().map(describe).collect()
}

/// Returns the name of the row's project, unless `folder` is in that project.
fn other_project(row: &BoardRow, folder: &str) -> Option<String> {
    let root = row.worktree.as_ref().map_or(&row.session.workspace, |worktree| &worktree.origin);
    let is_here = [root, &row.session.workspace].iter().any(|root| Path::new(folder).starts_with(root));
    root.file_name().filter(|_| !is_here).map(|name| name.to_string_lossy().into())
}
