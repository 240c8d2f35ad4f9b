//! Draws a waiting tool call or question, and its choices.

use vantage_protocol::{Approval, Decision, Risk};

use super::{Choice, choices, is_ready, is_typing, must_be_read, yes_or_no};
use crate::app::App;
use crate::text::{Line, count, hints, line, paragraph, prefixed, span};
use crate::theme::{BOLD, ERROR, KEY, MUTED, PLAIN, SUCCESS, WARNING};

/// The rows of the screen that a compact approval leaves free.
const FREE_ROWS: usize = 2;
/// The input, the status line and the blank row above them.
const INPUT_ROWS: usize = 3;
/// The list of choices is shown only if this many rows of the reason and the diff fit too.
const MIN_BODY_ROWS: usize = 4;

/// Whether a tool call needs the whole screen. Its choices then take one row.
pub fn is_compact(app: &App, approval: &Approval) -> bool {
    let width = app.size.width;
    let details = title(approval, width).len() + body(approval, width).take(MIN_BODY_ROWS).count();
    approval.choices.is_none() && details + choice_list(app, approval).len() + INPUT_ROWS + FREE_ROWS > app.size.height
}

/// Whether the command is too long for the screen, even with the choices in one row.
pub fn cuts_title(app: &App, approval: &Approval) -> bool {
    title(approval, app.size.width).len() + 1 + FREE_ROWS > app.size.height
}

/// The call with its diff, or the question. Long lines are wrapped, so that no part of them is out of view.
pub fn details(approval: &Approval, width: usize) -> Vec<Line> {
    title(approval, width).into_iter().chain(body(approval, width)).collect()
}

pub fn rows(app: &App, approval: &Approval, height: usize) -> Vec<Line> {
    let answers = match &approval.choices {
        Some(choices) => question_choices(app, choices),
        None if is_typing(app) => vec![typing_hints(app)],
        None if is_compact(app, approval) => compact_choices(app, approval),
        None => choice_list(app, approval),
    };
    let mut rows = details(approval, app.size.width);
    let room = height.saturating_sub(answers.len()).max(1);
    if room == title(approval, app.size.width).len() {
        rows.truncate(room);
    } else if rows.len() > room {
        let shown = (room - 1).max(1);
        let hidden = count(rows.len() - shown, "more row");
        rows.truncate(shown);
        rows.push(line(format!("  … {hidden}. ctrl-o shows all."), WARNING));
    }
    rows.extend(answers);
    rows
}

fn title(approval: &Approval, width: usize) -> Vec<Line> {
    let sub_agent = approval.sub_agent.iter();
    let sub_agent = sub_agent.map(|name| line(format!("Sub-agent {name}: {}", approval.conversation), WARNING));
    let style = if approval.risk == Risk::Warn { BOLD.patch(WARNING) } else { BOLD };
    sub_agent.chain(paragraph(span("? ", BOLD.patch(WARNING)), &approval.title, style, width)).collect()
}

/// The reason, the hint and the diff.
fn body(approval: &Approval, width: usize) -> impl Iterator<Item = Line> {
    let reason = approval.choices.is_none().then(|| format!("This needs your approval, since {}.", approval.reason));
    let notes = reason.into_iter().chain(approval.hint.clone());
    let notes = notes.flat_map(move |text| paragraph(span("  ", PLAIN), &text, MUTED, width));
    let diff = approval.diff.iter().flat_map(|diff| diff.lines()).flat_map(move |text| {
        let style = match text.chars().next() {
            Some('+') => SUCCESS,
            Some('-') => ERROR,
            _ => MUTED,
        };
        paragraph(span("  ", PLAIN), text, style, width)
    });
    notes.chain(diff)
}

fn question_choices(app: &App, choices: &[String]) -> Vec<Line> {
    let draw = |(index, choice): (usize, &String)| {
        let is_selected = is_ready(app) && index == app.approval_focus.selected.unwrap_or(0);
        let (mark, style) = if is_selected { ('›', KEY) } else { (' ', PLAIN) };
        paragraph(span(format!("{mark} {}. ", index + 1), style), choice, style, app.size.width)
    };
    choices.iter().enumerate().flat_map(draw).collect()
}

fn typing_hints(app: &App) -> Line {
    let meaning = match yes_or_no(app.input.text()) {
        Some(Decision::Allow) => "allow",
        Some(_) => "deny",
        None => "deny, with your text as the reason",
    };
    prefixed(span("  ", PLAIN), hints(&[("enter", meaning), ("ctrl-c", "clear the text")]))
}

fn choice_list(app: &App, approval: &Approval) -> Vec<Line> {
    let focus = &app.approval_focus;
    let is_ready = is_ready(app);
    let draw = |(index, choice): (usize, &Choice)| {
        let is_selected = match &focus.letter {
            Some(pressed) => choice.key.starts_with(pressed.letter),
            None => focus.selected == Some(index),
        };
        let (mark, key, style) = match (is_ready, is_selected) {
            (false, _) => (' ', "", MUTED),
            (true, false) => (' ', choice.key, PLAIN),
            (true, true) => ('›', choice.key, KEY),
        };
        paragraph(span(format!("{mark} {key:<4}"), KEY), &choice.label, style, app.size.width)
    };
    let mut rows: Vec<_> = choices(approval).iter().enumerate().flat_map(draw).collect();
    let advice = "Press y or n, or choose with ↓ and enter. To write, press tab first.";
    rows.extend(paragraph(span("  ", PLAIN), advice, MUTED, app.size.width));
    rows
}

/// The keys in one row, or the selected choice.
fn compact_choices(app: &App, approval: &Approval) -> Vec<Line> {
    if !is_ready(app) {
        return vec![Line::default()];
    } else if let Some(index) = app.approval_focus.selected {
        return paragraph(span("› ", KEY), &choices(approval)[index].label, KEY, app.size.width);
    }
    let yes = if must_be_read(app, approval) { "read" } else { "allow" };
    vec![hints(&[("y", yes), ("n", "deny"), ("tab", "reply"), ("↓", "more")])]
}
