//! The menu that completes `@file`, `@symbol`, `@{group}` and `/name`. The daemon finds the matches.

use vantage_protocol::{FileMatches, PromptWords};

use crate::app::App;
use crate::commands::COMMANDS;
use crate::daemon::Request;
use crate::panels::menu_rows;
use crate::text::Line;

const MENU_ROWS: usize = 8;

#[derive(Default)]
pub struct Completion {
    /// The word before the cursor that is being completed. It is empty if there is none.
    word: String,
    candidates: Vec<Candidate>,
    selected: usize,
    /// The daemon's `/names` and groups. They are fetched again for each new word.
    words: Option<PromptWords>,
}

struct Candidate {
    label: String,
    detail: String,
    /// The text that replaces the word.
    text: String,
}

impl Candidate {
    fn new(label: String, detail: &str) -> Self {
        Self { text: label.clone(), label, detail: detail.into() }
    }
}

impl Completion {
    pub fn is_open(&self) -> bool {
        !self.candidates.is_empty()
    }

    /// Whether the user has typed the selected candidate in full.
    pub fn is_complete(&self) -> bool {
        self.candidates.get(self.selected).is_some_and(|candidate| candidate.text == self.word)
    }

    pub fn close(&mut self) {
        self.word.clear();
        self.candidates.clear();
    }

    pub fn select(&mut self, step: isize) {
        self.selected = (self.selected as isize + step).rem_euclid(self.candidates.len().max(1) as isize) as usize;
    }

    pub fn rows(&self, height: usize) -> Vec<Line> {
        let entries: Vec<_> = self.candidates.iter().map(|it| (&*it.label, &*it.detail)).collect();
        menu_rows(&entries, self.selected, height.min(MENU_ROWS))
    }
}

/// Replaces the word with the selected candidate.
pub fn accept(app: &mut App) {
    let Completion { word, candidates, selected, .. } = &app.completion;
    if let Some(candidate) = candidates.get(*selected).filter(|_| app.input.before_cursor().ends_with(word)) {
        let ending = if candidate.text.ends_with('/') { "" } else { " " };
        app.input.replace_before_cursor(word.len(), &format!("{}{ending}", candidate.text));
    }
    app.completion.close();
    update(app);
}

/// Call this after the user has edited the input.
pub fn update(app: &mut App) {
    let before = app.input.before_cursor();
    let word = before.rsplit(char::is_whitespace).next().unwrap_or_default().to_owned();
    let is_name = word.starts_with('/') && word.len() == before.len() || word.starts_with("@{");
    if !is_name && !word.starts_with('@') {
        return app.completion.close();
    } else if word == app.completion.word {
        return;
    }
    let is_new_word = app.completion.word.is_empty() || word == "@{";
    app.completion.word = word;
    app.completion.selected = 0;
    if !is_name {
        return find_files(app);
    }
    offer_names(&mut app.completion);
    if is_new_word {
        let mut request = Request::lookup("/v1/prompt-words", &app.setup());
        if let Some(id) = app.conversation.id() {
            request = request.query("session", id);
        }
        app.try_fetch(request, |app, words| {
            app.completion.words = words.ok();
            if app.completion.word.starts_with('/') || app.completion.word.starts_with("@{") {
                offer_names(&mut app.completion);
            }
        });
    }
}

fn offer_names(completion: &mut Completion) {
    let own = COMMANDS.iter().map(|command| Candidate::new(format!("/{}", command.name), command.about));
    let words = completion.words.iter();
    let commands = words.clone().flat_map(|words| &words.commands);
    let commands = commands.filter(|it| COMMANDS.iter().all(|own| own.name != it.name));
    let commands = commands.map(|it| Candidate::new(format!("/{}", it.name), &it.description));
    let groups = words.flat_map(|words| &words.tool_groups);
    let groups = groups.map(|it| Candidate::new(format!("@{{{}}}", it.name), &it.description));
    completion.candidates =
        own.chain(commands).chain(groups).filter(|it| it.label.starts_with(&completion.word)).collect();
    completion.candidates.sort_by_key(|it| it.label != completion.word);
}

fn find_files(app: &mut App) {
    let word = app.completion.word.clone();
    // Until the response arrives, only the old matches that have the new word can be chosen.
    app.completion.candidates.retain(|candidate| candidate.label.contains(&word[1..]));
    let request = Request::get("/v1/files").query("workspace", app.workspace()).query("q", &word[1..]);
    app.try_fetch(request.query("symbols", true), move |app, matches| {
        let Some(FileMatches { items, symbols }) = matches.ok().filter(|_| app.completion.word == word) else { return };
        let files = items.iter().map(|path| Candidate::new(format!("@{path}"), ""));
        let symbols = symbols.iter().map(|symbol| Candidate {
            label: format!("@{}", symbol.name),
            detail: format!("{}:{}", symbol.path, symbol.line),
            text: format!("@{} lines {}-{}", symbol.path, symbol.first_line, symbol.last_line),
        });
        app.completion.candidates = files.chain(symbols).collect();
        app.completion.selected = 0;
    });
}
