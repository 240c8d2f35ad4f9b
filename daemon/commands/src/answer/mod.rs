//! Extracts the requested text from a model's answer, without the code fence and the remarks around it.
//!
//! The result goes into a file or a pipe. So an answer that does not clearly hold one result is refused.

mod commit_message;
mod fences;
mod prose;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::path::Path;

use serde_json::{Map, Value};
use vantage_changes::text::{check_placeholders, strip_line_numbers};

use fences::Fenced;
pub use prose::says_no_change;

/// Tells the model how to decline, so that a refusal cannot be mistaken for the result.
pub const HOW_TO_DECLINE: &str = "If you cannot do this, answer with one line instead: `CANNOT:` and the reason.";

/// The place that an answer is for.
pub struct Destination<'a> {
    pub kind: TextKind,
    /// Names that a code fence may have for the file's language, in lower case.
    pub languages: Vec<String>,
    /// The current text of the file. A line that it already has is never taken for a remark.
    pub file: &'a str,
    /// The part of the file that the answer replaces. It is empty for an insertion.
    pub replaced: &'a str,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TextKind {
    /// A sentence is a remark by the model.
    Code,
    /// A sentence may be content, as in a commit message or a comment.
    Prose,
    /// A sentence or a code fence may be content.
    Markdown,
}

impl TextKind {
    /// `language` is Neovim's name for the file type, and may be empty.
    pub fn of(language: &str, path: Option<&Path>) -> Self {
        const MARKDOWN: [&str; 8] = ["markdown", "md", "mdx", "mdc", "quarto", "qmd", "rmd", "vimwiki"];
        const PROSE: [&str; 22] = [
            "",
            "text",
            "txt",
            "gitcommit",
            "jjdescription",
            "mail",
            "eml",
            "rst",
            "asciidoc",
            "adoc",
            "org",
            "norg",
            "tex",
            "plaintex",
            "typst",
            "typ",
            "help",
            "html",
            "xml",
            "csv",
            "tsv",
            "srt",
        ];
        const CODE_WITHOUT_EXTENSION: [&str; 5] = ["Makefile", "Dockerfile", "Gemfile", "Rakefile", "justfile"];
        let name = if language.is_empty() { extension(path) } else { language.to_lowercase() };
        match &*name {
            "" if path.is_some_and(|path| CODE_WITHOUT_EXTENSION.iter().any(|name| path.ends_with(name))) => Self::Code,
            name if MARKDOWN.contains(&name) => Self::Markdown,
            name if PROSE.contains(&name) => Self::Prose,
            _ => Self::Code,
        }
    }
}

/// The names that a code fence may have for a file's language.
pub fn language_names(language: &str, path: Option<&Path>) -> Vec<String> {
    const SYNONYMS: [&[&str]; 9] = [
        &["python", "py", "python3"],
        &["rust", "rs"],
        &["javascript", "js", "jsx", "mjs", "cjs", "javascriptreact"],
        &["typescript", "ts", "tsx", "typescriptreact"],
        &["sh", "bash", "zsh", "shell"],
        &["ruby", "rb"],
        &["yaml", "yml"],
        &["c", "h", "cpp", "c++", "cc", "hpp"],
        &["diff", "patch"],
    ];
    let mut names = vec![language.to_lowercase(), extension(path)];
    let synonyms = SYNONYMS.iter().filter(|group| names.iter().any(|name| group.contains(&name.as_str())));
    let synonyms: Vec<String> = synonyms.flat_map(|group| group.iter().map(|name| (*name).into())).collect();
    names.extend(synonyms);
    names.retain(|name| !name.is_empty());
    names
}

/// Returns the result in `answer`, with no line break at its end. The error tells the user why there is none.
///
/// The result is empty only if the answer is an empty code fence, which deletes the replaced text.
pub fn extract(answer: &str, destination: &Destination<'_>) -> Result<String, String> {
    let answer = without_code_tags(without_end_token(answer, destination.file), destination);
    let lines: Vec<&str> = answer.trim_start_matches('\u{feff}').lines().collect();
    let lines = trim_blank_lines(&lines);
    if lines.is_empty() {
        return Err("the model's answer was empty".into());
    }
    let known_lines = destination.file.lines().map(str::trim).collect();
    let extractor = Extractor { destination, known_lines };
    extractor.check_not_declined(lines)?;
    let result = match fences::on_one_line(lines, destination) {
        Some(text) => vec![text],
        None => extractor.choose(lines)?,
    };
    let first_line = result.first().copied().unwrap_or_default();
    if prose::is_explicit_refusal(first_line) && !extractor.is_known(first_line) {
        return Err(declined(&result));
    }
    if extractor.replaces_code_with_prose(&result) {
        return Err(prose_instead_of_code(&result));
    }
    if extractor.replaces_code_with_refusal(&result) {
        return Err(declined(&result));
    }
    let text = result.join("\n");
    if destination.kind == TextKind::Code && is_tool_call(&text) && !destination.file.contains("\"name\"") {
        return Err("the model answered with a tool call instead of code".into());
    }
    if destination.languages.iter().any(|name| name == "gitcommit") { commit_message::unwrap(&text) } else { Ok(text) }
}

/// Whether the line after `lines_before` is inside a code block of a Markdown text.
pub fn is_in_code_block(lines_before: &[&str]) -> bool {
    fences::parse(lines_before).last().is_some_and(|block| !block.is_closed)
}

/// Returns `new` without copied line numbers. Fails if `new` has a placeholder comment for lines of `old`.
///
/// `old` is the part of `file` that `new` replaces. The error is for the user.
pub fn check_replacement(path: &Path, file: &str, old: &str, new: &str) -> Result<String, String> {
    let (_, new) = strip_line_numbers(path, file, old, new)
        .map_err(|error| format!("the model's answer has copied line numbers, as in `{}`", error.example))?;
    check_placeholders(old, &new).map_err(|error| {
        format!("the model wrote the placeholder `{}` instead of {} existing line(s)", error.text, error.dropped)
    })?;
    Ok(new.into())
}

/// The error for an answer that holds no edit, such as a refusal or a question.
pub fn describe_non_answer(answer: &str) -> String {
    let lines: Vec<&str> = answer.trim().lines().collect();
    match lines.first() {
        Some(first) if prose::is_refusal(first) => declined(&lines),
        _ => format!("the model answered with no edit: {}", quote(&lines)),
    }
}

const QUOTED_CHARS: usize = 200;
/// A server with the wrong chat template passes on the token that ends the model's turn.
const END_TOKENS: [&str; 5] = ["<|im_end|>", "<|endoftext|>", "<|eot_id|>", "<|end|>", "<end_of_turn>"];
/// Fences with these languages show how to run something, or what it prints.
const TERMINAL_LANGUAGES: [&str; 6] = ["sh", "bash", "shell", "console", "output", "zsh"];
/// In Markdown, a fence with one of these languages may be the wrapper around the answer.
const WRAPPER_LANGUAGES: [&str; 7] = ["", "markdown", "md", "mdx", "text", "txt", "plaintext"];

struct Extractor<'a> {
    destination: &'a Destination<'a>,
    known_lines: HashSet<&'a str>,
}

impl Extractor<'_> {
    fn is_known(&self, line: &str) -> bool {
        self.known_lines.contains(line.trim())
    }

    fn check_not_declined(&self, lines: &[&str]) -> Result<(), String> {
        // A rewrite of a letter may itself start with an apology.
        let is_content = self.is_known(lines[0])
            || (self.destination.kind != TextKind::Code
                && !prose::is_explicit_refusal(lines[0])
                && prose::is_rewording(lines[0], self.destination.replaced));
        // "Sorry, I missed that. Here is the code:" is not a refusal.
        let has_fence = lines.iter().any(|line| fences::is_fence(line));
        let is_refusal = if has_fence { prose::is_explicit_refusal(lines[0]) } else { prose::is_refusal(lines[0]) };
        if is_refusal && !is_content { Err(declined(lines)) } else { Ok(()) }
    }

    /// A model may put its remark in the code fence that it was asked for.
    fn replaces_code_with_prose(&self, result: &[&str]) -> bool {
        let Destination { kind, replaced, .. } = self.destination;
        let replaces_code =
            *kind == TextKind::Code && !replaced.trim().is_empty() && !replaced.lines().any(prose::is_sentence);
        let is_prose = |line: &&str| line.trim().is_empty() || prose::is_sentence(line);
        replaces_code && !trim_blank_lines(result).is_empty() && result.iter().all(is_prose)
    }

    /// A model that must answer with code may put its refusal in a comment.
    fn replaces_code_with_refusal(&self, result: &[&str]) -> bool {
        let Destination { kind, replaced, .. } = self.destination;
        let is_comment = |line: &str| ["#", "//", "--"].iter().any(|opener| line.trim_start().starts_with(opener));
        let is_code = |line: &str| !line.trim().is_empty() && !is_comment(line);
        let first_line = result.first().copied().unwrap_or_default();
        *kind == TextKind::Code
            && replaced.lines().any(is_code)
            && !result.iter().copied().any(is_code)
            && prose::is_explicit_refusal(first_line.trim_start_matches([' ', '\t', '#', '/', '-']))
    }

    fn choose<'l>(&self, lines: &[&'l str]) -> Result<Vec<&'l str>, String> {
        let blocks = fences::parse(lines);
        let Some(first) = blocks.first() else { return self.unfenced(lines) };
        if first.is_only_a_closing_fence(lines) {
            return self.unfenced(trim_blank_lines(&lines[..first.start]));
        }
        if self.fences_are_content(lines, &blocks) {
            return self.unfenced(lines);
        }
        if let Some(inner) = self.nested(lines, &blocks) {
            return Ok(inner.to_vec());
        }
        if blocks.iter().any(|block| !block.is_closed) {
            return Err("a code fence in the model's answer is not closed, so the answer may be cut off".into());
        }
        let is_for_terminal = |block: &Fenced<'_>| {
            TERMINAL_LANGUAGES.contains(&&*block.language) && !self.destination.languages.contains(&block.language)
        };
        let knows_language = self.destination.kind == TextKind::Code && !self.destination.languages.is_empty();
        let is_whole_answer = first.start == 0 && first.end == lines.len();
        let skips_terminal = blocks.len() > 1 || (knows_language && !is_whole_answer);
        let mut candidates = Vec::new();
        for (index, block) in blocks.iter().enumerate() {
            let is_example = index > 0 && prose::introduces_example(&lines[blocks[index - 1].end..block.start]);
            let is_repeat = candidates.contains(&&block.body);
            if !(is_repeat || (skips_terminal && is_for_terminal(block)) || (is_example && !candidates.is_empty())) {
                candidates.push(&block.body);
            }
        }
        match candidates[..] {
            [body] => Ok(body.clone()),
            [] => Err(format!("the model answered with advice instead of code: {}", quote(lines))),
            _ => Err(format!(
                "the model's answer has {} code blocks, and it is not clear which one is meant",
                candidates.len()
            )),
        }
    }

    /// Whether the answer has no wrapping fence, so that its fences belong to the text.
    fn fences_are_content(&self, lines: &[&str], blocks: &[Fenced<'_>]) -> bool {
        let Destination { kind, replaced, .. } = self.destination;
        let first = &blocks[0];
        let introduction = trim_blank_lines(&lines[..first.start]);
        let is_wrapper =
            WRAPPER_LANGUAGES.contains(&&*first.language) || self.destination.languages.contains(&first.language);
        let is_named_wrapper = is_wrapper && !first.language.is_empty() && !self.is_known(lines[first.start]);
        match (kind, introduction.first()) {
            (_, Some(line)) if self.is_known(line) => true,
            (TextKind::Code, Some(line)) => !prose::is_sentence(line) && !prose::is_label(line),
            (TextKind::Prose, Some(line)) => {
                !prose::is_sentence(line) && !prose::is_label(line) && !prose::is_greeting(line)
            }
            (TextKind::Markdown, Some(line)) => !(is_named_wrapper || (is_wrapper && prose::is_greeting(line))),
            (TextKind::Markdown, None) => {
                let replaces_block = replaced.trim_start().lines().next().is_some_and(fences::is_fence);
                let wraps_block = first.body.first().is_some_and(|line| fences::is_fence(line))
                    || lines.get(1).is_some_and(|line| fences::is_fence(line));
                let is_text_of_file = |line: &&str| {
                    line.contains(char::is_alphanumeric) && !fences::is_fence(line) && self.is_known(line)
                };
                let goes_on_after_block = blocks.len() == 1 && lines[first.end..].iter().any(is_text_of_file);
                !is_wrapper || goes_on_after_block || (replaces_block && !is_named_wrapper && !wraps_block)
            }
            (_, None) => false,
        }
    }

    /// Reads the answer as one fence with others of the same length inside, if it cannot be several separate blocks.
    fn nested<'l, 's>(&self, lines: &'s [&'l str], blocks: &[Fenced<'_>]) -> Option<&'s [&'l str]> {
        let [first, .., last] = blocks else { return None };
        let may_have_fences =
            self.destination.kind == TextKind::Markdown || self.destination.replaced.lines().any(fences::is_fence);
        // Separate blocks have remarks between them. Read as nested, the same lines are the code in an inner fence.
        let is_inner_code = |pair: &[Fenced<'_>]| {
            let between = trim_blank_lines(&lines[pair[0].end..pair[1].start]);
            let is_remark = |line: &&str| !self.is_known(line) && (prose::is_sentence(line) || prose::is_label(line));
            pair[1].language.is_empty() && !between.is_empty() && !between.iter().any(is_remark)
        };
        let is_nested = may_have_fences && last.is_closed && blocks.windows(2).all(is_inner_code);
        is_nested.then(|| &lines[first.start + 1..last.end - 1])
    }

    /// Accepts an answer without a wrapping fence, after removing a line such as "Here is the code:".
    fn unfenced<'l>(&self, lines: &[&'l str]) -> Result<Vec<&'l str>, String> {
        let is_code = self.destination.kind == TextKind::Code;
        let has_introduction = lines.len() > 1
            && lines[0].trim_end().ends_with(':')
            && !self.is_known(lines[0])
            && if is_code { prose::is_sentence(lines[0]) } else { prose::introduces_result(lines[0]) };
        let mut result = if has_introduction { trim_blank_lines(&lines[1..]) } else { lines };
        if is_code {
            return match prose::sentences_in_code(result).find(|line| !self.is_known(line)) {
                Some(line) => Err(prose_instead_of_code(&[line])),
                None => Ok(result.to_vec()),
            };
        }
        if let [rest @ .., "", last] = result
            && prose::is_closing_remark(last)
            && !self.is_known(last)
            && (has_introduction || !prose::is_rewording(last, self.destination.replaced))
        {
            result = trim_blank_lines(rest);
        }
        Ok(result.to_vec())
    }
}

fn without_end_token<'a>(answer: &'a str, file: &str) -> &'a str {
    let mut tokens = END_TOKENS.iter().filter(|token| !file.contains(**token));
    tokens.find_map(|token| answer.trim_end().strip_suffix(token)).unwrap_or(answer)
}

/// Some models wrap their answer in `<code>` tags.
fn without_code_tags<'a>(answer: &'a str, destination: &Destination<'_>) -> &'a str {
    const MARKUP: [&str; 8] = ["html", "htm", "xml", "jsx", "tsx", "vue", "svelte", "php"];
    let may_be_content = destination.kind != TextKind::Code
        || destination.file.contains("<code>")
        || destination.languages.iter().any(|name| MARKUP.contains(&name.as_str()));
    let inner = answer
        .trim_start_matches('\u{feff}')
        .trim()
        .strip_prefix("<code>")
        .and_then(|rest| rest.strip_suffix("</code>"));
    // Tags on their own lines are a wrapper even in markup, unless the replaced text has them too.
    let is_block = |inner: &str| inner.starts_with(['\r', '\n']) && !destination.replaced.contains("<code>");
    inner.filter(|inner| !may_be_content || is_block(inner)).unwrap_or(answer)
}

/// Whether the text is only a tool call, in tags or as JSON.
fn is_tool_call(text: &str) -> bool {
    let is_call =
        |json: Map<String, Value>| json.len() == 2 && json.contains_key("name") && json.contains_key("arguments");
    text.starts_with("<tool_call>") || serde_json::from_str(text).is_ok_and(is_call)
}

fn extension(path: Option<&Path>) -> String {
    path.and_then(Path::extension).unwrap_or_default().to_string_lossy().to_lowercase()
}

fn trim_blank_lines<'l, 's>(lines: &'s [&'l str]) -> &'s [&'l str] {
    let has_text = |line: &&str| !line.trim().is_empty();
    let start = lines.iter().position(has_text).unwrap_or(lines.len());
    &lines[start..lines.iter().rposition(has_text).map_or(start, |last| last + 1)]
}

fn prose_instead_of_code(lines: &[&str]) -> String {
    format!("the model answered with prose instead of only code: {}", quote(lines))
}

fn declined(lines: &[&str]) -> String {
    format!("the model declined: {}", quote(lines).replacen("CANNOT: ", "", 1))
}

fn quote(lines: &[&str]) -> String {
    let text = lines.iter().flat_map(|line| line.split_whitespace()).collect::<Vec<_>>().join(" ");
    let shown: String = text.chars().take(QUOTED_CHARS).collect();
    format!("\"{shown}{}\"", if shown.len() < text.len() { "…" } else { "" })
}
