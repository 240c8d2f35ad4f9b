//! What the user can see between two steps: the files, and the hunks that the daemon lists.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::Range;

use serde_json::Value;

use super::code::{lines, token_set};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct File {
    /// The content of a binary file starts with a NUL.
    pub content: String,
    pub is_executable: bool,
}

/// Files by name.
pub type Files = BTreeMap<String, File>;

#[derive(Debug, Clone, PartialEq)]
pub struct Hunk {
    pub id: String,
    pub lines: Range<usize>,
    pub old: String,
    pub is_mixed: bool,
    pub is_whole_file: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct View {
    /// An unsaved buffer takes the place of its file.
    pub files: Files,
    pub unsaved: BTreeSet<String>,
    pub hunks: BTreeMap<String, Vec<Hunk>>,
    /// The contents of git's index, HEAD, refs and list of stashes.
    pub git: Vec<Vec<u8>>,
}

impl File {
    pub fn new(content: String) -> Self {
        Self { content, is_executable: false }
    }

    pub fn is_text(&self) -> bool {
        !self.content.starts_with('\0')
    }
}

impl Hunk {
    pub fn from_json(hunk: &Value) -> Self {
        let number = |key: &str| hunk[key].as_u64().unwrap() as usize;
        let start = number("line") - 1;
        Self {
            id: hunk["id"].as_str().unwrap().into(),
            lines: start..start + number("count"),
            old: hunk["old"].as_array().unwrap().iter().map(|line| format!("{}\n", line.as_str().unwrap())).collect(),
            is_mixed: hunk["mixed"] == true,
            is_whole_file: hunk["whole_file"] == true,
        }
    }

    /// Whether a change of these lines reaches into the hunk.
    pub fn is_touched_by(&self, lines: &Range<usize>) -> bool {
        lines.start < self.lines.end && self.lines.start < lines.end
    }
}

impl View {
    /// A file that is absent or binary has no text.
    pub fn text(&self, name: &str) -> &str {
        self.files.get(name).filter(|file| file.is_text()).map_or("", |file| &file.content)
    }

    pub fn hunks_of(&self, name: &str) -> &[Hunk] {
        self.hunks.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn lines_of(&self, name: &str, hunk: &Hunk) -> String {
        lines(self.text(name))[hunk.lines.clone()].concat()
    }

    /// The tokens in the lines of all hunks.
    pub fn pending_tokens(&self) -> BTreeSet<String> {
        let hunks = self.hunks.iter().flat_map(|(name, hunks)| hunks.iter().map(move |hunk| (name, hunk)));
        hunks.flat_map(|(name, hunk)| token_set(&self.lines_of(name, hunk))).collect()
    }

    /// The file's text with the old lines in place of the chosen hunks.
    pub fn without(&self, name: &str, chosen: impl Fn(&Hunk) -> bool) -> String {
        let mut lines = lines(self.text(name));
        for hunk in self.hunks_of(name).iter().rev().filter(|hunk| chosen(hunk)) {
            lines.splice(hunk.lines.clone(), super::code::lines(&hunk.old));
        }
        lines.concat()
    }

    /// The text that a reject of all the file's hunks would leave.
    pub fn baseline(&self, name: &str) -> String {
        self.without(name, |_| true)
    }

    /// The names of the files that exist or have hunks, in this view or the other.
    pub fn names_with(&self, other: &Self) -> BTreeSet<String> {
        [self, other].into_iter().flat_map(|view| view.files.keys().chain(view.hunks.keys())).cloned().collect()
    }

    /// Shows the files that differ from `earlier`, with their hunks.
    pub fn describe_since(&self, earlier: &Self) -> String {
        let mut text = String::new();
        for name in self.names_with(earlier) {
            let file = self.files.get(&name);
            if file != earlier.files.get(&name) || self.hunks_of(&name) != earlier.hunks_of(&name) {
                let state = match file {
                    None => " (absent)",
                    Some(file) if !file.is_text() => " (binary)",
                    Some(file) if file.is_executable => " (executable)",
                    Some(_) => "",
                };
                let unsaved = if self.unsaved.contains(&name) { " (unsaved)" } else { "" };
                writeln!(text, "    {name}{state}{unsaved}: {}", self.describe_text(&name)).unwrap();
            }
        }
        text
    }

    /// Shows a text on one line. A hunk is shown as `[-old+new]`, and `|` ends a line.
    fn describe_text(&self, name: &str) -> String {
        let mut lines: Vec<String> = lines(self.text(name)).into_iter().map(String::from).collect();
        lines.iter_mut().filter(|line| line.starts_with('#')).for_each(|line| *line = "#".into());
        for hunk in self.hunks_of(name).iter().rev() {
            let Some(new) = lines.get(hunk.lines.clone()) else { return format!("{hunk:?} is outside the text") };
            let kind = if hunk.is_mixed { "mixed " } else { "" };
            let shown = match hunk.is_whole_file {
                true => "[whole file]".into(),
                false => format!("[{kind}-{}+{}]", hunk.old, new.concat()),
            };
            lines.splice(hunk.lines.clone(), [shown]);
        }
        lines.concat().replace('\n', "|")
    }
}

pub fn tokens_in(files: &Files) -> BTreeSet<String> {
    files.values().flat_map(|file| token_set(&file.content)).collect()
}
