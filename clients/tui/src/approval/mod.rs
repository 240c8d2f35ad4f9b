//! Answers a tool call or a question that waits for the user.
//!
//! Typed text must never allow a call. So keys answer only while the input is empty, `y` and `n` count only if the user
//! pauses before and after them, and a lasting permission needs the arrow keys and Enter.

mod view;

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use vantage_connection::client::segment;
use vantage_protocol::{Answer, Approval, ApprovalId, Decision, TypedReply};
pub use view::{is_compact, rows};

use crate::app::App;
use crate::daemon::Request;
use crate::panels::Pager;
use crate::prompt::{self, Prompt};

const PAUSE: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct ApprovalFocus {
    /// Single keys answer from this time on.
    pub ready_at: Option<Instant>,
    /// The user has chosen to type a reason.
    is_typing: bool,
    /// The selected choice. A tool call has none at first, so that Enter alone allows nothing.
    selected: Option<usize>,
    /// A `y` or an `n` that may still turn out to start a sentence.
    letter: Option<PressedLetter>,
    /// The user has opened the whole call in the pager.
    was_shown_in_full: bool,
    /// The approval whose answer is on its way to the daemon.
    answered: Option<ApprovalId>,
}

#[derive(Clone, PartialEq)]
struct PressedLetter {
    letter: char,
    approval: ApprovalId,
    time: Instant,
}

/// One way to answer a tool call.
struct Choice {
    key: &'static str,
    label: String,
    /// Absent for the choice that lets the user type a reason.
    decision: Option<Decision>,
}

impl ApprovalFocus {
    pub fn pause(&mut self) {
        self.ready_at = Some(Instant::now() + PAUSE);
        self.selected = None;
    }
}

/// Returns the conversation's oldest waiting approval.
pub fn waiting(app: &App) -> Option<&Approval> {
    let mut own = app.approvals.iter().filter(|approval| Some(&approval.session) == app.conversation.id());
    own.find(|approval| Some(&approval.id) != app.approval_focus.answered.as_ref())
}

pub fn set_waiting(app: &mut App, approvals: Vec<Approval>) {
    let before = waiting(app).map(|approval| approval.id.clone());
    app.approvals = approvals;
    if waiting(app).is_some_and(|approval| Some(&approval.id) != before.as_ref()) {
        reset_focus(app, app.approval_focus.answered.clone());
        app.wants_attention = true;
    }
}

fn reset_focus(app: &mut App, answered: Option<ApprovalId>) {
    app.approval_focus = ApprovalFocus { answered, ..ApprovalFocus::default() };
    app.approval_focus.pause();
}

fn is_typing(app: &App) -> bool {
    !app.input.is_empty() || app.approval_focus.is_typing
}

fn is_ready(app: &App) -> bool {
    !is_typing(app) && app.approval_focus.ready_at.is_none_or(|time| time <= Instant::now())
}

/// Whether the input is hidden, because keys answer a tool call or because the call needs the room.
pub fn hides_input(app: &App) -> bool {
    let call = waiting(app).filter(|approval| approval.choices.is_none());
    call.is_some_and(|call| is_ready(app) || !is_typing(app) && is_compact(app, call))
}

fn choices(approval: &Approval) -> Vec<Choice> {
    let for_conversation = approval.conversation_allows.as_ref();
    let always = approval.always_allows.as_ref();
    let choices = [
        ("y", Some("Allow".into()), Some(Decision::Allow)),
        ("", for_conversation.map(|what| format!("Allow {what} for this conversation")), Some(Decision::Conversation)),
        ("", always.map(|what| format!("Always allow {what} in this project")), Some(Decision::Always)),
        ("n", Some("Deny".into()), Some(Decision::Deny)),
        ("tab", Some("Deny, and say why".into()), None),
    ];
    choices.into_iter().filter_map(|(key, label, decision)| Some(Choice { key, label: label?, decision })).collect()
}

/// Returns the decision of a text that is only a yes or a no.
fn yes_or_no(text: &str) -> Option<Decision> {
    match &*text.trim().to_lowercase() {
        "y" | "yes" => Some(Decision::Allow),
        "n" | "no" => Some(Decision::Deny),
        _ => None,
    }
}

/// Returns whether the key was used.
pub fn press(app: &mut App, key: KeyEvent) -> bool {
    let is_plain = (key.modifiers - KeyModifiers::SHIFT).is_empty();
    if app.approval_focus.letter.is_some() {
        match key.code {
            KeyCode::Char(_) if is_plain => type_letter(app),
            KeyCode::Enter => {
                answer_with_letter(app);
                return true;
            }
            _ => app.approval_focus.letter = None,
        }
    }
    let Some(approval) = waiting(app).cloned() else { return false };
    if key.modifiers == KeyModifiers::CONTROL && key.code == KeyCode::Char('o') {
        show_in_full(app, &approval);
        true
    } else if app.approval_focus.is_typing && key.code == KeyCode::Esc {
        app.approval_focus.is_typing = false;
        true
    } else if !is_ready(app) || !is_plain {
        false
    } else if let Some(choices) = &approval.choices {
        press_at_question(app, choices, key.code)
    } else {
        press_at_call(app, &approval, key.code)
    }
}

fn press_at_question(app: &mut App, choices: &[String], key: KeyCode) -> bool {
    let selected = app.approval_focus.selected.unwrap_or(0);
    match key {
        _ if choices.is_empty() => return false,
        KeyCode::Down => app.approval_focus.selected = Some((selected + 1).min(choices.len() - 1)),
        KeyCode::Up => app.approval_focus.selected = Some(selected.saturating_sub(1)),
        KeyCode::Enter => reply(app, choices[selected].clone()),
        _ => return false,
    }
    true
}

fn press_at_call(app: &mut App, approval: &Approval, key: KeyCode) -> bool {
    let choices = choices(approval);
    let focus = &mut app.approval_focus;
    match key {
        KeyCode::Down => focus.selected = Some(focus.selected.map_or(0, |index| index + 1).min(choices.len() - 1)),
        KeyCode::Up => focus.selected = focus.selected.and_then(|index| index.checked_sub(1)),
        KeyCode::Enter => match focus.selected.take().map(|index| choices[index].decision) {
            Some(Some(decision)) => decide(app, approval, decision),
            Some(None) => focus.is_typing = true,
            None => {}
        },
        KeyCode::Tab => focus.is_typing = true,
        KeyCode::Char(letter @ ('y' | 'n')) => {
            let pressed = Some(PressedLetter { letter, approval: approval.id.clone(), time: Instant::now() });
            focus.letter.clone_from(&pressed);
            app.spawn(tokio::time::sleep(PAUSE), move |app, ()| {
                if app.approval_focus.letter == pressed {
                    answer_with_letter(app);
                }
            });
        }
        // The user is typing. This key and the next ones go to the input, so that a later `y` allows nothing.
        KeyCode::Char(_) | KeyCode::Esc => return false,
        _ => {}
    }
    true
}

/// Moves a `y` or an `n` that has started a text into the input.
pub fn type_letter(app: &mut App) {
    if let Some(pressed) = app.approval_focus.letter.take() {
        app.input.insert(&pressed.letter.to_string());
    }
}

fn answer_with_letter(app: &mut App) {
    let Some(pressed) = app.approval_focus.letter.take() else { return };
    if let Some(approval) = waiting(app).filter(|approval| approval.id == pressed.approval).cloned() {
        decide(app, &approval, if pressed.letter == 'y' { Decision::Allow } else { Decision::Deny });
    }
}

fn show_in_full(app: &mut App, approval: &Approval) {
    app.approval_focus.was_shown_in_full = true;
    let rows = view::details(approval, app.size.width);
    Pager::open(app, "The waiting call", rows);
}

/// Whether a part of the command has never been on the screen.
fn must_be_read(app: &App, approval: &Approval) -> bool {
    !app.approval_focus.was_shown_in_full && view::cuts_title(app, approval)
}

fn decide(app: &mut App, approval: &Approval, decision: Decision) {
    if decision != Decision::Deny && must_be_read(app, approval) {
        return show_in_full(app, approval);
    }
    let lasting_permission = match decision {
        Decision::Conversation => approval.conversation_allows.as_ref().map(|what| {
            format!("This conversation now allows {what}.\nTo take that back, type /approval and choose \"ask\".")
        }),
        Decision::Always => approval.always_allows.as_ref().map(|what| {
            format!("This project now always allows {what}.\nTo take that back, type /trust and revoke the trust.")
        }),
        Decision::Allow | Decision::Deny => None,
    };
    let request = Request::post(route(approval, ""), &Answer { decision, reason: None });
    send(app, approval, request, move |app, is_accepted| {
        if let Some(text) = lasting_permission.filter(|_| is_accepted) {
            app.transcript.warning(&text);
        }
    });
}

/// Answers with typed text. For a tool call, any text but a yes or a no is the reason for a denial.
pub fn reply(app: &mut App, text: String) {
    let Some(approval) = waiting(app).cloned() else { return };
    let request = if approval.choices.is_some() {
        Request::post(route(&approval, "/reply"), &TypedReply { text: text.clone(), other_text_denies: true })
    } else if let Some(decision) = yes_or_no(&text) {
        app.approval_focus.is_typing = false;
        return decide(app, &approval, decision);
    } else {
        Request::post(route(&approval, ""), &Answer { decision: Decision::Deny, reason: Some(text.clone()) })
    };
    send(app, &approval, request, |app, is_accepted| {
        if !is_accepted {
            prompt::restore(app, Prompt { text, ..Prompt::default() });
        }
    });
}

/// `done` is told whether the daemon has accepted the answer.
fn send(app: &mut App, approval: &Approval, request: Request, done: impl FnOnce(&mut App, bool) + 'static) {
    reset_focus(app, Some(approval.id.clone()));
    app.try_fetch::<serde::de::IgnoredAny>(request, |app, result| {
        if let Err(problem) = &result {
            reset_focus(app, None);
            app.transcript.error(&problem.detail);
        }
        done(app, result.is_ok());
    });
}

fn route(approval: &Approval, rest: &str) -> String {
    format!("/v1/approvals/{}{rest}", segment(approval.id.as_str()))
}
