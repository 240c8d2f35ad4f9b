//! Shows a tool call or a question that waits for the user, and answers it.
//!
//! Single keys answer only while the input is empty, and only after a pause. A call that appears while the user types
//! is therefore not answered by accident.

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use vantage_connection::client::segment;
use vantage_protocol::{Answer, Approval, ApprovalId, Decision, ReplyOutcome, Risk, TypedReply};

use crate::app::App;
use crate::daemon::Request;
use crate::panels::Pager;
use crate::prompt::{self, Prompt};
use crate::text::{Line, count, hints, line, paragraph, prefixed, span, wrap};
use crate::theme::{BOLD, ERROR, KEY, MUTED, PLAIN, SUCCESS, WARNING};

const PAUSE: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct ApprovalFocus {
    /// Single keys answer from this time on.
    pub ready_at: Option<Instant>,
    /// The user has chosen to type a reason.
    is_typing: bool,
    /// The selected choice of a question.
    choice: usize,
    /// The approval whose answer is on its way to the daemon.
    answered: Option<ApprovalId>,
}

impl ApprovalFocus {
    pub fn pause(&mut self) {
        self.ready_at = Some(Instant::now() + PAUSE);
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

fn is_ready(app: &App) -> bool {
    let focus = &app.approval_focus;
    app.input.is_empty() && !focus.is_typing && focus.ready_at.is_none_or(|time| time <= Instant::now())
}

/// Whether single keys answer a tool call. The input is hidden meanwhile.
pub fn has_keyboard(app: &App) -> bool {
    is_ready(app) && waiting(app).is_some_and(|approval| approval.choices.is_none())
}

/// Returns whether the key was used.
pub fn press(app: &mut App, key: KeyEvent) -> bool {
    let Some(approval) = waiting(app).cloned() else { return false };
    if key.modifiers == KeyModifiers::CONTROL && key.code == KeyCode::Char('o') {
        Pager::open(app, "The waiting call", details(&approval, app.size.width));
        return true;
    } else if app.approval_focus.is_typing && key.code == KeyCode::Esc {
        app.approval_focus.is_typing = false;
        return true;
    } else if !is_ready(app) || !(key.modifiers - KeyModifiers::SHIFT).is_empty() {
        return false;
    }
    let choice = app.approval_focus.choice;
    match (&approval.choices, key.code) {
        (Some(choices), KeyCode::Down) if choice + 1 < choices.len() => app.approval_focus.choice += 1,
        (Some(choices), KeyCode::Up | KeyCode::Down) if !choices.is_empty() => {
            app.approval_focus.choice -= usize::from(key.code == KeyCode::Up && choice > 0);
        }
        (Some(choices), KeyCode::Enter) if choice < choices.len() => reply(app, choices[choice].clone()),
        (Some(_), _) | (None, KeyCode::Esc) => return false,
        (None, KeyCode::Char('y')) => answer(app, &approval, Decision::Allow),
        (None, KeyCode::Char('c')) if approval.conversation_allows.is_some() => {
            answer(app, &approval, Decision::Conversation);
        }
        (None, KeyCode::Char('a')) if approval.rule.is_some() => answer(app, &approval, Decision::Always),
        (None, KeyCode::Char('n')) => answer(app, &approval, Decision::Deny),
        (None, KeyCode::Tab) => app.approval_focus.is_typing = true,
        // The user is typing. This key and the next ones go to the input, so that a later `y` or `a` allows nothing.
        (None, KeyCode::Char(_)) => return false,
        (None, _) => {}
    }
    true
}

fn answer(app: &mut App, approval: &Approval, decision: Decision) {
    reset_focus(app, Some(approval.id.clone()));
    let request = Request::post(route(approval, ""), &Answer { decision, reason: None });
    app.try_fetch::<serde::de::IgnoredAny>(request, |app, result| {
        if let Err(problem) = result {
            reset_focus(app, None);
            app.transcript.error(&problem.detail);
        }
    });
}

/// Answers with typed text. The daemon decides what the text means.
pub fn reply(app: &mut App, text: String) {
    let Some(approval) = waiting(app).cloned() else { return };
    reset_focus(app, Some(approval.id.clone()));
    let request =
        Request::post(route(&approval, "/reply"), &TypedReply { text: text.clone(), other_text_denies: true });
    app.try_fetch::<ReplyOutcome>(request, |app, result| {
        if let Err(problem) = result {
            reset_focus(app, None);
            app.transcript.error(&problem.detail);
            prompt::restore(app, Prompt { text, ..Prompt::default() });
        }
    });
}

fn route(approval: &Approval, rest: &str) -> String {
    format!("/v1/approvals/{}{rest}", segment(approval.id.as_str()))
}

/// The call with its diff, or the question. Long lines are wrapped, so that no part of them is out of view.
fn details(approval: &Approval, width: usize) -> Vec<Line> {
    let mut rows = Vec::new();
    if let Some(name) = &approval.sub_agent {
        rows.push(line(format!("Sub-agent {name}: {}", approval.conversation), WARNING));
    }
    let style = if approval.risk == Risk::Warn { BOLD.patch(WARNING) } else { BOLD };
    rows.extend(paragraph(span("? ", BOLD.patch(WARNING)), &approval.title, style, width));
    let reason = approval.choices.is_none().then(|| format!("This needs your approval, since {}.", approval.reason));
    rows.extend(reason.iter().chain(&approval.hint).flat_map(|text| paragraph(span("  ", PLAIN), text, MUTED, width)));
    for text in approval.diff.iter().flat_map(|diff| diff.lines()) {
        let style = match text.chars().next() {
            Some('+') => SUCCESS,
            Some('-') => ERROR,
            _ => MUTED,
        };
        rows.extend(paragraph(span("  ", PLAIN), text, style, width));
    }
    rows
}

pub fn rows(app: &App, approval: &Approval, height: usize) -> Vec<Line> {
    let width = app.size.width;
    let answers = answer_rows(app, approval);
    let mut rows = details(approval, width);
    let room = height.saturating_sub(answers.len()).max(2);
    if rows.len() > room {
        let hidden = count(rows.len() - (room - 1), "more row");
        rows.truncate(room - 1);
        rows.push(line(format!("  … {hidden}. ctrl-o shows all."), WARNING));
    }
    rows.extend(answers);
    rows
}

fn answer_rows(app: &App, approval: &Approval) -> Vec<Line> {
    let width = app.size.width;
    let hint_rows = |keys: &[(&str, &str)]| wrap(&prefixed(span("  ", PLAIN), hints(keys)), width);
    if let Some(choices) = &approval.choices {
        let draw = |(index, choice): (usize, &String)| {
            let is_selected = is_ready(app) && index == app.approval_focus.choice;
            let (mark, style) = if is_selected { ('›', KEY) } else { (' ', PLAIN) };
            paragraph(span(format!("{mark} {}. ", index + 1), style), choice, style, width)
        };
        return choices.iter().enumerate().flat_map(draw).collect();
    } else if !app.input.is_empty() || app.approval_focus.is_typing {
        return hint_rows(&[("enter", "deny, with your text as the reason"), ("ctrl-c", "clear the text")]);
    }
    let answers = [
        ("y", Some("Allow".into())),
        ("c", approval.conversation_allows.as_ref().map(|what| format!("Allow {what} for this conversation"))),
        ("a", approval.always_allows.as_ref().map(|what| format!("Always allow {what} in this project"))),
        ("n", Some("Deny".into())),
        ("tab", Some("Deny, and say why".into())),
    ];
    let draw = |(key, meaning): (&str, Option<String>)| {
        let (key, style) = if is_ready(app) { (key, PLAIN) } else { ("", MUTED) };
        paragraph(span(format!("  {key:<4}"), KEY), &meaning.unwrap_or_default(), style, width)
    };
    answers.into_iter().flat_map(draw).collect()
}
