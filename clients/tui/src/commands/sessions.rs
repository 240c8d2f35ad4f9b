//! Starts, finds, copies, shortens and exports conversations.

use serde_json::json;
use vantage_connection::client::session_route;
use vantage_protocol::{
    CommandArgs, EntryPage, ErrorCode, Fork, Saved, SearchPage, Session, SessionId, SessionPage, Shrink,
};

use super::project::resolve;
use crate::app::App;
use crate::daemon::Request;
use crate::following;
use crate::panels::{Item, Pager, Picker};
use crate::prompt::{self, Prompt};
use crate::text::Line;
use crate::transcript::entry_lines;

pub(super) const LISTED_SESSIONS: usize = 200;
const DETAILED_ENTRIES: usize = 100;

pub fn start_new(app: &mut App, text: &str) {
    leave(app);
    app.transcript.heading("New conversation");
    if !text.is_empty() {
        prompt::send_typed(app, prompt::as_text(text), false);
    }
}

fn leave(app: &mut App) {
    let was_busy = app.conversation.is_busy();
    following::leave(app);
    app.is_plan_mode = false;
    if was_busy {
        app.transcript.note("The run goes on. /sessions returns to it.");
    }
}

fn switch(app: &mut App, id: &SessionId) {
    leave(app);
    following::switch(app, id);
}

fn chats(app: &App) -> Request {
    Request::get("/v1/sessions").query("workspace", &app.folder).query("kind", "chat").query("limit", LISTED_SESSIONS)
}

/// Some editors make a session before they have a prompt for it.
pub(super) fn is_used(session: &Session) -> bool {
    !session.title.is_empty()
}

pub fn open_latest(app: &mut App) {
    let daemon = app.daemon.clone();
    let request = chats(app);
    following::open(app, async move {
        let SessionPage { items, .. } = daemon.fetch(request).await?;
        let none = || ErrorCode::NotFound.because("This project has no chat to continue, so this one is new.");
        items.into_iter().find(is_used).ok_or_else(none)
    });
}

pub fn pick(app: &mut App, words: &str) {
    if words.is_empty() {
        return super::board::open(app);
    }
    let request = Request::get("/v1/search").query("workspace", &app.folder).query("q", words);
    app.fetch(request, |app, page: SearchPage| {
        Picker::open(app, "Found", page.items.into_iter().map(|hit| item(hit.session, hit.excerpt)).collect());
    });
}

/// An item that switches to the session.
pub(super) fn item(session: Session, detail: String) -> Item {
    let id = session.id.to_string();
    Item::new(session.title, detail, move |app| switch(app, &session.id)).with_id(id)
}

pub fn fork(app: &mut App, _: &str) {
    let Some(route) = app.session_route("/fork") else { return };
    app.fetch(Request::post(route, &Fork::default()), |app, copy: Session| switch(app, &copy.id));
}

pub fn compact(app: &mut App, what_to_keep: &str) {
    shorten(app, Shrink::Summary, what_to_keep);
}

pub fn clear(app: &mut App, _: &str) {
    shorten(app, Shrink::Tools, "");
}

fn shorten(app: &mut App, shrink: Shrink, text: &str) {
    if app.session_route("").is_some() {
        let args = CommandArgs { shrink, ..CommandArgs::default() };
        prompt::send(app, Prompt { text: text.into(), command: Some("compact"), args, ..Prompt::default() });
    }
}

pub fn rename(app: &mut App, title: &str) {
    if title.is_empty() {
        return app.input.set("/rename ".into());
    }
    let Some(route) = app.session_route("") else { return };
    app.fetch(Request::patch(route, &json!({ "title": title })), |app, session: Session| {
        app.transcript.heading(&session.title);
    });
}

pub fn save(app: &mut App, name: &str) {
    let Some(route) = app.session_route("/save") else { return };
    let path = (!name.is_empty()).then(|| resolve(app, name).to_string_lossy().into_owned());
    app.fetch(Request::post(route, &json!({ "path": path })), |app, Saved { path }| {
        app.transcript.note(&format!("Saved as {}", path.display()));
    });
}

pub fn show_details(app: &mut App, _: &str) {
    match app.conversation.id().cloned() {
        Some(id) => show_in_full(app, &id, "The latest messages in full".into()),
        None => app.transcript.note("This conversation is empty."),
    }
}

pub fn show_in_full(app: &App, id: &SessionId, title: String) {
    let request = Request::get(session_route(id, "/entries")).query("limit", DETAILED_ENTRIES);
    app.fetch(request, move |app, page: EntryPage| {
        let entries = page.items.iter().map(|entry| entry_lines(entry, app.size.width, true));
        let lines = entries.filter(|lines| !lines.is_empty()).collect::<Vec<_>>().join(&Line::default());
        Pager::open_at_end(app, &title, lines);
    });
}
