//! Undo, redo, retry and branches.

use std::path::PathBuf;

use vantage_protocol::{Branches, EntryPage, MoveHead, Rewound, Undo};

use crate::app::App;
use crate::daemon::Request;
use crate::following;
use crate::panels::{Item, Picker};
use crate::prompt::{self, Prompt};
use crate::transcript::prompt_of;

/// The number of entries that are searched for prompts to go back to.
const SEARCHED_ENTRIES: usize = 500;
const NAMED_FILES: usize = 10;

pub fn undo(app: &mut App, option: &str) {
    match option {
        "" => send_undo(app, Undo::default()),
        "unknown" => undo_unknown_changes(app),
        _ => app.transcript.error("Nothing was undone. Type /undo, or /undo unknown to revert anyone's changes too."),
    }
}

/// If the last undo has kept such changes, that undo is taken back and repeated.
fn undo_unknown_changes(app: &mut App) {
    let Some(route) = app.session_route("/redo") else { return };
    let run = app.conversation.run_with_unknown_changes.take();
    let undo = Undo { run, author_unknown: true, ..Undo::default() };
    if undo.run.is_none() {
        return send_undo(app, undo);
    }
    app.fetch(Request::post(route, &()), |app, _: Rewound| send_undo(app, undo));
}

fn send_undo(app: &mut App, undo: Undo) {
    let Some(route) = app.session_route("/undo") else { return };
    let run = undo.run.clone().or(app.conversation.last_run.clone());
    app.fetch(Request::post(route, &undo), |app, result: Rewound| {
        app.conversation.run_with_unknown_changes = run.filter(|_| !result.author_unknown.is_empty());
        report(app, "Undid", &result);
        if let Some(text) = result.prompt.filter(|_| app.input.is_empty()) {
            app.input.set(text);
        }
    });
}

pub fn redo(app: &mut App, _: &str) {
    let Some(route) = app.session_route("/redo") else { return };
    app.conversation.run_with_unknown_changes = None;
    app.fetch(Request::post(route, &()), |app, result| report(app, "Redid", &result));
}

fn report(app: &mut App, verb: &str, result: &Rewound) {
    let root = app.workspace();
    let names = |paths: &[PathBuf]| {
        let named =
            paths.iter().take(NAMED_FILES).map(|path| path.strip_prefix(&root).unwrap_or(path).to_string_lossy());
        let more = (paths.len() > NAMED_FILES).then(|| format!("{} more", paths.len() - NAMED_FILES).into());
        named.chain(more).collect::<Vec<_>>().join(", ")
    };
    let mut lines = vec![match &result.files[..] {
        [] => format!("{verb} the run. No file was changed."),
        files => format!("{verb} the changes to {}.", names(files)),
    }];
    if !result.author_unknown.is_empty() {
        lines.push(format!("Not reverted, because the author is unknown: {}", names(&result.author_unknown)));
        lines.push("/undo unknown reverts those changes too.".into());
    }
    lines.extend(result.stopped_jobs.iter().map(|command| format!("Stopped the job: {command}")));
    lines.extend(result.not_reverted.iter().map(|command| format!("This may have had other effects: {command}")));
    app.transcript.note(&lines.join("\n"));
}

pub fn rewind(app: &mut App, _: &str) {
    let Some(route) = app.session_route("/entries") else { return };
    app.fetch(Request::get(route).query("limit", SEARCHED_ENTRIES), |app, page: EntryPage| {
        let items = page.items.iter().rev().filter_map(|entry| {
            let undo = Undo { run: Some(entry.run.clone()), ..Undo::default() };
            Some(Item::new(prompt_of(entry)?, "", |app| send_undo(app, undo)))
        });
        Picker::open(app, "Undo this prompt and all after it", items.collect());
    });
}

pub fn retry(app: &mut App, _: &str) {
    let Some(route) = app.session_route("/head") else { return };
    let Some(run) = app.conversation.last_run.clone() else {
        return app.transcript.note("There is no prompt to retry.");
    };
    app.fetch(Request::post(route, &MoveHead::Before(run)), |app, result: Rewound| {
        app.transcript.heading("A new branch from before the last prompt");
        let command = app.is_plan_mode.then_some("plan");
        match result.prompt {
            // A `!command` runs only when the user sends it themselves.
            Some(text) if prompt::is_shell_command(&text) => prompt::restore(app, Prompt { text, ..Prompt::default() }),
            Some(text) => prompt::send(app, Prompt { text, command, ..Prompt::default() }),
            None => {}
        }
    });
}

pub fn pick_branch(app: &mut App, _: &str) {
    let (Some(route), Some(id)) = (app.session_route(""), app.conversation.id().cloned()) else { return };
    app.fetch(Request::get(format!("{route}/branches")), move |app, Branches { items }| {
        let items = items.into_iter().rev().map(|branch| {
            let request = Request::post(format!("{route}/head"), &MoveHead::To(branch.head));
            let id = id.clone();
            Item::new(branch.prompt, if branch.current { "current" } else { "" }, |app| {
                app.fetch(request, move |app, _: Rewound| following::switch(app, &id));
            })
        });
        Picker::open(app, "Branches", items.collect());
    });
}
