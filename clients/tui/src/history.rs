//! The project's earlier prompts. The daemon stores them, so Neovim and the terminal share them.

use serde::de::IgnoredAny;
use vantage_protocol::{Env, NewPrompt, PromptHistory};

use crate::app::App;
use crate::daemon::Request;
use crate::panels::{Item, Picker};
use crate::prompt::is_shell_command;

#[derive(Default)]
pub struct History {
    /// The prompts, newest first.
    prompts: Vec<String>,
    /// The index of the prompt that is in the input, and the text that was there before.
    recalled: Option<(usize, String)>,
}

pub fn load(app: &App) {
    // Otherwise the response could hold a prompt that is in the list already.
    let request = Request::get("/v1/history").query("workspace", &app.folder).before_later_requests();
    app.try_fetch(request, |app, history| {
        let stored = history.map(|history: PromptHistory| history.items).unwrap_or_default();
        app.history.prompts.extend(stored.into_iter().map(|prompt| prompt.text));
        app.history.prompts.dedup();
    });
}

/// A draft is a prompt that the user has abandoned.
pub fn record(app: &mut App, text: &str, is_draft: bool) {
    app.history.recalled = None;
    if text.trim().is_empty() || is_draft && app.history.prompts.iter().any(|prompt| prompt == text) {
        return;
    }
    app.history.prompts.retain(|prompt| prompt != text);
    app.history.prompts.insert(0, text.into());
    let prompt = NewPrompt {
        kind: if is_shell_command(text) { "shell" } else { "chat" }.into(),
        text: text.into(),
        path: None,
        draft: is_draft,
        setup: Default::default(),
        env: Some(Env::current()),
    };
    let request = Request::post("/v1/history", &prompt).query("workspace", &app.folder);
    app.try_fetch::<IgnoredAny>(request, |_, _| {});
}

/// Puts the next older or newer prompt into the input. After the newest prompt, the user's own text comes back.
pub fn recall(app: &mut App, is_older: bool) {
    let History { prompts, recalled } = &mut app.history;
    let index = match (&*recalled, is_older) {
        (None, true) => Some(0),
        (None, false) => return,
        (Some((index, _)), true) => Some(index + 1),
        (Some((index, _)), false) => index.checked_sub(1),
    };
    match index {
        Some(index) if index < prompts.len() => {
            let own_text = recalled.take().map_or_else(|| app.input.take(), |(_, text)| text);
            app.input.set(prompts[index].clone());
            *recalled = Some((index, own_text));
        }
        Some(_) => {}
        None => app.input.set(recalled.take().map(|(_, text)| text).unwrap_or_default()),
    }
}

pub fn search(app: &mut App) {
    let item = |prompt: &String| {
        let text = prompt.clone();
        Item::new(prompt, "", move |app| {
            let draft = app.input.take();
            record(app, &draft, true);
            app.input.set(text);
        })
    };
    let items = app.history.prompts.iter().map(item).collect();
    Picker::open(app, "Earlier prompts", items);
}
