//! The parser for OpenAI's patch format.
//!
//! The parser accepts mistakes that leave the meaning clear: a heredoc or a code fence around the patch, an indented
//! patch, a missing `*** Begin Patch` or first `@@`, and a context line without its leading space.

const BEGIN: &str = "Begin Patch";
const END: &str = "End Patch";
const HEADERS: &str = "`*** Add File: PATH`, `*** Update File: PATH` or `*** Delete File: PATH`";

/// The part of a patch that is about one file.
#[derive(Debug, Clone, PartialEq)]
pub struct Section {
    pub path: String,
    pub action: Action,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Action {
    /// Adds a file with this text.
    Add(String),
    Delete,
    Update {
        move_to: Option<String>,
        hunks: Vec<Hunk>,
    },
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Hunk {
    /// The text of the `@@` lines. Each names a line that comes before the hunk, such as the start of its function.
    pub anchors: Vec<String>,
    pub lines: Vec<(Kind, String)>,
    /// The hunk ends with `*** End of File`.
    pub is_at_end: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Context,
    Removed,
    Added,
}

/// Parses a patch. An error names the line of the patch, and says what should be there.
pub fn parse(patch: &str) -> Result<Vec<Section>, String> {
    let mut parser = Parser::default();
    let mut has_ended = false;
    for (index, line) in dedent(patch.trim_start_matches('\u{feff}')).enumerate() {
        let is_outside = has_ended || parser.sections.is_empty();
        let outcome = match marker(if is_outside { line.trim_start() } else { line }) {
            Some(name) if name.eq_ignore_ascii_case(BEGIN) => Ok(()),
            Some(name) if name.eq_ignore_ascii_case(END) => {
                has_ended = true;
                Ok(())
            }
            Some(name) => {
                has_ended = false;
                parser.marker(name)
            }
            None if is_outside && is_wrapper(line) => Ok(()),
            None if has_ended => Err("nothing may follow `*** End Patch`".into()),
            None => parser.line(line),
        };
        let quoted = &line[..line.floor_char_boundary(100)];
        outcome.map_err(|cause| format!("line {} of the patch, `{quoted}`: {cause}", index + 1))?;
    }
    if parser.sections.is_empty() {
        return Err(format!("the patch names no file. After `*** Begin Patch`, start each file with {HEADERS}"));
    }
    if !has_ended {
        return Err("the patch may be incomplete. Its last line must be `*** End Patch`".into());
    }
    parser.sections.into_iter().map(Section::checked).collect()
}

impl Hunk {
    /// Returns the lines that the hunk expects in the file.
    pub fn old_lines(&self) -> impl Iterator<Item = &str> {
        self.lines.iter().filter(|(kind, _)| *kind != Kind::Added).map(|(_, text)| text.as_str())
    }

    pub fn old_text(&self) -> String {
        self.old_lines().flat_map(|line| [line, "\n"]).collect()
    }

    pub fn new_text(&self) -> String {
        self.lines.iter().filter(|(kind, _)| *kind != Kind::Removed).flat_map(|(_, text)| [text, "\n"]).collect()
    }

    pub fn has_changes(&self) -> bool {
        self.lines.iter().any(|(kind, _)| *kind != Kind::Context)
    }
}

impl Section {
    fn checked(mut self) -> Result<Self, String> {
        if let Action::Update { move_to, hunks } = &mut self.action {
            hunks.retain(|hunk| !hunk.lines.is_empty());
            if !hunks.iter().any(Hunk::has_changes) {
                hunks.clear();
            }
            if hunks.is_empty() && move_to.is_none() {
                return Err(format!(
                    "the update of {} changes nothing. Start each changed line with - or +",
                    self.path
                ));
            }
        }
        Ok(self)
    }
}

#[derive(Default)]
struct Parser {
    sections: Vec<Section>,
    /// The empty lines since the last line with text. They count only if more lines of the same hunk or file follow.
    empty_lines: usize,
}

impl Parser {
    fn marker(&mut self, marker: &str) -> Result<(), String> {
        self.empty_lines = 0;
        let (name, path) = marker.split_once(':').unwrap_or((marker, ""));
        let path = || match path.trim() {
            "" => Err("the path is missing".to_owned()),
            path => Ok(path.to_owned()),
        };
        let current = self.sections.last_mut().map(|section| &mut section.action);
        let action = match (name.trim().to_lowercase().as_str(), current) {
            ("add file", _) => Action::Add(String::new()),
            ("delete file", _) => Action::Delete,
            ("update file", _) => Action::Update { move_to: None, hunks: Vec::new() },
            ("move to", Some(Action::Update { move_to: move_to @ None, .. })) => {
                *move_to = Some(path()?);
                return Ok(());
            }
            ("move to", _) => return Err("`*** Move to:` comes once, after `*** Update File:`".into()),
            ("end of file", current) => {
                if let Some(Action::Update { hunks, .. }) = current
                    && let Some(hunk) = hunks.last_mut()
                {
                    hunk.is_at_end = true;
                }
                return Ok(());
            }
            _ => return Err(format!("expected {HEADERS}. A line of a file starts with a space, - or +")),
        };
        self.sections.push(Section { path: path()?, action });
        Ok(())
    }

    fn line(&mut self, line: &str) -> Result<(), String> {
        if line.is_empty() {
            self.empty_lines += 1;
            return Ok(());
        }
        let empty_lines = std::mem::take(&mut self.empty_lines);
        match self.sections.last_mut().map(|section| &mut section.action) {
            // A unified diff has this note. The file keeps its final newline, or its lack of one, in any case.
            Some(_) if line.starts_with("\\ No newline") => {}
            Some(Action::Add(text)) => match line.strip_prefix('+') {
                Some(added) => text.extend([&"\n".repeat(empty_lines), added, "\n"]),
                None if line.trim().is_empty() => self.empty_lines = empty_lines + 1,
                None if text.is_empty() && line.starts_with("@@") => {}
                None => return Err("every line of an added file must start with +".into()),
            },
            Some(Action::Update { hunks, .. }) => add_to_hunks(hunks, line, empty_lines),
            Some(Action::Delete) if line.starts_with(['-', '@']) || line.trim().is_empty() => {}
            Some(Action::Delete) => return Err("`*** Delete File:` takes no lines".into()),
            None => return Err(format!("expected `*** Begin Patch`, and then {HEADERS}")),
        }
        Ok(())
    }
}

fn add_to_hunks(hunks: &mut Vec<Hunk>, line: &str, empty_lines: usize) {
    let header = line.strip_prefix("@@");
    if hunks.last().is_none_or(|last| last.is_at_end || (header.is_some() && !last.lines.is_empty())) {
        hunks.push(Hunk::default());
    }
    let Some(hunk) = hunks.last_mut() else { return };
    if let Some(header) = header {
        return hunk.anchors.extend(anchor(header));
    }
    if !hunk.lines.is_empty() {
        hunk.lines.extend(std::iter::repeat_n((Kind::Context, String::new()), empty_lines));
    }
    let (kind, text) = match line.split_at_checked(1) {
        Some(("+", text)) => (Kind::Added, text),
        Some(("-", text)) => (Kind::Removed, text),
        Some((" ", text)) => (Kind::Context, text),
        _ => (Kind::Context, line),
    };
    hunk.lines.push((kind, text.into()));
}

/// Returns the text after `@@`, without the line numbers that a unified diff has there and without a closing `@@`.
fn anchor(header: &str) -> Option<String> {
    let is_numbers = |text: &str| text.chars().all(|c| c.is_ascii_digit() || " -+,.".contains(c));
    let text = match header.split_once("@@") {
        Some((numbers, rest)) if is_numbers(numbers) => rest,
        Some((text, rest)) if rest.trim().is_empty() => text,
        _ => header,
    };
    let is_range = text.trim_start().starts_with('-') && is_numbers(text);
    let is_blank = ["", "..."].contains(&text.trim());
    (!is_range && !is_blank).then(|| text.strip_prefix(' ').unwrap_or(text).trim_end().to_owned())
}

/// Returns the text of a line such as `*** End Patch`, without the stars.
fn marker(line: &str) -> Option<&str> {
    let text = line.strip_prefix("***")?.trim();
    Some(text.strip_suffix(" ***").unwrap_or(text))
}

/// Whether the line is blank, a code fence, or the start or end of a heredoc.
fn is_wrapper(line: &str) -> bool {
    let line = line.trim();
    let command = line.strip_prefix("apply_patch").unwrap_or(line).trim_start();
    let is_one_word = line.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_one_word || line.starts_with("```") || command.starts_with("<<")
}

/// Returns the lines of the patch, without the indentation that all of them share with `*** Begin Patch`.
fn dedent(patch: &str) -> impl Iterator<Item = &str> {
    let first_marker = patch.lines().find(|line| marker(line.trim_start()).is_some()).unwrap_or_default();
    let indent = &first_marker[..first_marker.len() - first_marker.trim_start().len()];
    let is_shared = patch.lines().all(|line| line.starts_with(indent) || is_wrapper(line));
    patch.lines().map(move |line| line.strip_prefix(indent).filter(|_| is_shared).unwrap_or(line))
}
