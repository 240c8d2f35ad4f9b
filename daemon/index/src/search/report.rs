//! Sorts the lines of a bug report by what they are, and leaves out what only its template or its environment adds.

/// A heading of more words than this is the author's own.
const TEMPLATE_HEADING_WORDS: usize = 6;

#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Part {
    /// The first line. A short query is all title.
    Title,
    Prose,
    Code,
    /// A frame of a stack trace.
    Trace,
}

pub fn parts(text: &str) -> Vec<(Part, String)> {
    let text = without_html_comments(text);
    let mut parts = Vec::new();
    let mut is_fenced = false;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let trimmed = line.trim();
        let follows_frame = parts.last().is_some_and(|(part, _)| *part == Part::Trace);
        let part = if trimmed.starts_with("```") && trimmed.matches("```").count() == 1 {
            is_fenced = !is_fenced;
            continue;
        } else if is_frame(trimmed) || follows_frame && line.starts_with([' ', '\t', '-']) {
            Part::Trace
        } else if parts.is_empty() {
            Part::Title
        } else if is_version(trimmed) || !is_fenced && is_template(trimmed) {
            continue;
        } else if is_fenced || line.starts_with(['\t', '>', '$']) || line.starts_with("    ") {
            Part::Code
        } else {
            Part::Prose
        };
        let is_whole_query = part == Part::Title && trimmed == text.trim();
        parts.push((part, if is_whole_query { line.into() } else { without_addresses(line) }));
    }
    parts
}

fn without_html_comments(text: &str) -> String {
    let mut kept = String::new();
    let mut rest = text;
    while let Some((before, comment)) = rest.split_once("<!--")
        && let Some((_, after)) = comment.split_once("-->")
    {
        kept += before;
        rest = after;
    }
    kept + rest
}

/// Replaces a link to a file in a repository with that file's path, and any other link with the text after its `#`.
fn without_addresses(line: &str) -> String {
    let shorten = |word: &'_ str| -> String {
        let Some(start) = word.find("http://").or_else(|| word.find("https://")) else { return word.into() };
        let (before, address) = word.split_at(start);
        let file = address.split_once("/blob/").and_then(|(_, rest)| rest.split_once('/')).map(|(_, file)| file);
        let anchor = address.split_once('#').map(|(_, anchor)| anchor).filter(|it| !it.contains("comment"));
        format!("{before} {}", file.or(anchor).unwrap_or_default())
    };
    line.split(' ').map(shorten).collect::<Vec<_>>().join(" ")
}

/// Recognises the frames of Python, IPython, Java, JavaScript, Rust, Go, Ruby, Lua and gdb.
fn is_frame(line: &str) -> bool {
    let has_line_number = || line.split(':').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let is_path = || line.split(' ').next().is_some_and(|word| word.contains(['/', '\\']) && !word.contains("://"));
    line.starts_with("File ") && (line.contains(", line ") || has_line_number())
        || line.starts_with("at ") && (line.ends_with(')') || has_line_number())
        || (line.starts_with('#') || line.starts_with("from ")) && line.contains('/') && has_line_number()
        || is_path() && (has_line_number() || line.contains(" in ") && line.ends_with(')'))
}

/// Recognises lines such as `numpy: 1.26.4` and `left-pad==1.3.0`.
fn is_version(line: &str) -> bool {
    let words: Vec<_> = line.split([' ', ':', '=', '@', '\t', '|', '*', '-']).filter(|it| !it.is_empty()).collect();
    let is_number = |word: &str| word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    let is_absent = words.len() == 2 && words[1] == "None" && line.contains(':');
    is_absent || words.len() <= 5 && !line.contains('(') && words.iter().any(|it| is_number(it) && it.contains('.'))
}

fn is_template(line: &str) -> bool {
    let is_heading = line.starts_with("##") || line.starts_with("**") && line.trim_end_matches(':').ends_with("**");
    let is_question = line.trim_end_matches('*').ends_with('?');
    let is_checkbox =
        ["[ ]", "[x]", "[X]"].iter().any(|mark| line.trim_start_matches(['-', '*', ' ']).starts_with(mark));
    is_checkbox
        || is_heading
            && !line.contains('`')
            && (is_question || line.split_whitespace().count() <= TEMPLATE_HEADING_WORDS)
        || matches!(line, "<details>" | "</details>" | "_No response_")
}
