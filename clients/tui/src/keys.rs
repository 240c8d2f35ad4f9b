//! Decides what a key or a paste does.

use std::time::{Duration, Instant};

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use crate::app::{App, TerminalAction};
use crate::{approval, commands, completion, history, panels, prompt};

/// A second Ctrl-C within this time quits.
pub const QUIT_WINDOW: Duration = Duration::from_secs(2);

/// The keys, for `/help`.
pub const KEYS: &[(&str, &str)] = &[
    ("enter", "send the prompt; during a run, steer it"),
    ("tab", "complete; during a run, queue the prompt"),
    ("ctrl-j", "start a new line; so do shift-enter and \\ enter"),
    ("esc", "cancel the run"),
    ("shift-tab", "turn plan mode on or off"),
    ("up, down", "recall earlier prompts"),
    ("ctrl-r", "search earlier prompts"),
    ("ctrl-g", "edit the prompt in $EDITOR"),
    ("ctrl-o", "show the waiting call, or all output and reasoning"),
    ("ctrl-l", "clear the screen"),
    ("ctrl-c", "clear the input, or cancel the run; twice, quit"),
    ("ctrl-d", "quit, and leave the run going"),
    ("@", "mention a file or a symbol"),
    ("!", "run your own shell command"),
];

pub fn handle(app: &mut App, event: Event) {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => press(app, key),
        Event::Paste(text) => {
            let text = text.replace("\r\n", "\n").replace('\r', "\n");
            approval::type_letter(app);
            match &mut app.panel {
                Some(panel) => panel.paste(&text),
                // Only a typed `!` starts a command.
                None if app.input.before_cursor().is_empty() => app.input.insert(&prompt::as_text(&text)),
                None => app.input.insert(&text),
            }
            app.completion.close();
        }
        Event::FocusGained => app.has_focus = true,
        Event::FocusLost => app.has_focus = false,
        _ => {}
    }
}

fn press(app: &mut App, key: KeyEvent) {
    let control = key.modifiers.contains(KeyModifiers::CONTROL);
    let quit_requested_at = app.quit_requested_at.take();
    if control && key.code == KeyCode::Char('z') {
        app.terminal_action = Some(TerminalAction::Suspend);
        return;
    } else if control && key.code == KeyCode::Char('l') {
        app.terminal_action = Some(TerminalAction::ClearScreen);
        return;
    } else if app.panel.is_some() {
        app.approval_focus.pause();
        return panels::press(app, key);
    } else if approval::press(app, key) || press_in_menu(app, key) {
        return;
    }
    app.approval_focus.pause();
    match (key.code, control) {
        (KeyCode::Enter, _) if !key.modifiers.is_empty() => app.input.insert("\n"),
        (KeyCode::Char('j'), true) => app.input.insert("\n"),
        (KeyCode::Enter, _) if app.input.before_cursor().ends_with('\\') => app.input.replace_before_cursor(1, "\n"),
        (KeyCode::Enter, _) if app.input.is_empty() && app.conversation.plan.is_some() => commands::plan::offer(app),
        (KeyCode::Enter, _) => prompt::submit(app, true),
        (KeyCode::Tab, _) if app.conversation.is_busy() => prompt::submit(app, false),
        (KeyCode::BackTab, _) => app.is_plan_mode = !app.is_plan_mode,
        (KeyCode::Char('c'), true) if !app.input.is_empty() => {
            let draft = app.input.take();
            history::record(app, &draft, true);
        }
        (KeyCode::Esc, _) | (KeyCode::Char('c'), true) if app.conversation.is_busy() => prompt::cancel(app),
        (KeyCode::Char('c'), true) if quit_requested_at.is_none_or(|time| time.elapsed() > QUIT_WINDOW) => {
            app.quit_requested_at = Some(Instant::now());
        }
        (KeyCode::Char('c' | 'd'), true) if app.input.is_empty() => app.terminal_action = Some(TerminalAction::Quit),
        (KeyCode::Char('g'), true) => {
            app.terminal_action = Some(TerminalAction::Edit(app.input.text().into(), |app, text| app.input.set(text)));
        }
        (KeyCode::Char('o'), true) => commands::sessions::show_details(app, ""),
        (KeyCode::Char('r'), true) => history::search(app),
        (KeyCode::Up, _) | (KeyCode::Char('p'), true) => move_or_recall(app, true),
        (KeyCode::Down, _) | (KeyCode::Char('n'), true) => move_or_recall(app, false),
        _ => {
            app.input.edit(key);
            return completion::update(app);
        }
    }
    app.completion.close();
}

fn move_or_recall(app: &mut App, is_up: bool) {
    if !app.input.move_vertically(is_up) {
        history::recall(app, is_up);
    }
}

/// Returns whether the completion menu has used the key.
fn press_in_menu(app: &mut App, key: KeyEvent) -> bool {
    if !app.completion.is_open() {
        return false;
    }
    match (key.code, key.modifiers) {
        (KeyCode::Up, _) | (KeyCode::Char('p'), KeyModifiers::CONTROL) => app.completion.select(-1),
        (KeyCode::Down, _) | (KeyCode::Char('n'), KeyModifiers::CONTROL) => app.completion.select(1),
        (KeyCode::Esc, _) => app.completion.close(),
        (KeyCode::Tab, _) => completion::accept(app),
        (KeyCode::Enter, KeyModifiers::NONE) if !app.completion.is_complete() => {
            completion::accept(app);
            // One of the interface's own commands runs at once. After anything else, the user may go on typing.
            return commands::find(app.input.text()).is_none_or(|(_, argument)| !argument.is_empty());
        }
        _ => return false,
    }
    true
}
