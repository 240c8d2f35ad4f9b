//! Builds the user's message from a prompt and its context. It is stored as built, so it never changes afterwards.

use std::fmt::Write;
use std::io::Read;
use std::path::PathBuf;

use vantage_policy::{Concern, Verdict};
use vantage_protocol::{Block, Context, ErrorCode, LineRange, Problem, UserMessage};
use vantage_workspace::Place;

use crate::tool::access;
use crate::{Command, Scope};

/// How much of a file the model sees on each side of the lines in question.
const AROUND_LINES: usize = 40;
const AROUND_BYTES: usize = 2000;
const FILE_LIMIT: u64 = 32 << 20;

pub async fn build(
    command: &Command,
    prompt: &str,
    context: Vec<Context>,
    scope: &Scope,
) -> Result<UserMessage, Problem> {
    let mut content = Vec::new();
    for item in context {
        content.extend(match item {
            Context::Text { label, text } => Some(attached(label.unwrap_or_else(|| "text".into()), &text)),
            Context::Code { path, language, text, range } => Some(code(path, language, text, range, scope).await?),
            Context::Focus { path, line } => focus(&scope.workspace.place(path), line, scope),
        });
    }
    content.extend(command.instructions.map(|text| Block::Context { label: None, text: text.trim().into() }));
    content.push(Block::text(prompt));
    Ok(UserMessage { content })
}

fn attached(label: String, text: &str) -> Block {
    let text = format!("Attached, {label}:\n{}", fenced("", text.trim_start_matches('\u{feff}')));
    Block::Context { label: Some(label), text }
}

fn focus(place: &Place, line: Option<usize>, scope: &Scope) -> Option<Block> {
    let at = line.map(|line| format!(", at line {line}")).unwrap_or_default();
    let text = format!("The user has {place} open{at}.");
    (!scope.gate.hides(&place.real)).then_some(Block::Context { label: None, text })
}

async fn code(
    path: Option<PathBuf>,
    language: Option<String>,
    text: Option<String>,
    range: Option<LineRange>,
    scope: &Scope,
) -> Result<Block, Problem> {
    let place = path.map(|path| scope.workspace.place(path));
    if let Some(place) = &place {
        permit(place, text.is_some(), scope)?;
    }
    let text = match (text, &place) {
        (Some(text), _) => text,
        (None, Some(place)) => read(place, scope).await?,
        (None, None) => return Err(ErrorCode::InvalidRequest.because("A `code` context needs a `path` or a `text`.")),
    };
    let name = place.map_or_else(|| "an unnamed buffer".into(), |place| place.to_string());
    excerpt(&name, &language.unwrap_or_default(), text.trim_start_matches('\u{feff}'), range)
}

/// Text that the user hands over may come from anywhere, but a secret never goes out by a slip of the finger.
fn permit(place: &Place, handed_over: bool, scope: &Scope) -> Result<(), Problem> {
    let cause = match scope.gate.judge_read(access(place)) {
        Verdict::Allow => return Ok(()),
        Verdict::Ask(concern) if handed_over && !matches!(concern, Concern::Secret(_)) => return Ok(()),
        Verdict::Ask(concern) => concern.to_string(),
        Verdict::Deny(rule) => format!("the rule {rule} denies reading {place}"),
    };
    Err(ErrorCode::Forbidden.because(format!("Nothing was sent: {cause}. Put the part that you mean in the prompt.")))
}

async fn read(place: &Place, scope: &Scope) -> Result<String, Problem> {
    let whole = scope.workspace.read(place, |text| {
        let mut bytes = Vec::new();
        text.reader.take(FILE_LIMIT + 1).read_to_end(&mut bytes).map(|_| bytes)
    });
    match whole.await.map_err(|error| ErrorCode::InvalidRequest.because(format!("Cannot attach: {error}.")))? {
        bytes if bytes.len() as u64 > FILE_LIMIT => {
            Err(ErrorCode::TooLarge.because(format!("{place} is over 32 MiB.")))
        }
        bytes => Ok(String::from_utf8_lossy(&bytes).into_owned()),
    }
}

fn excerpt(name: &str, language: &str, text: &str, range: Option<LineRange>) -> Result<Block, Problem> {
    let lines: Vec<&str> = if text.is_empty() { vec![""] } else { text.lines().collect() };
    let LineRange { start, end } = range.unwrap_or(LineRange { start: 1, end: lines.len() });
    if start == 0 || start > end || end > lines.len() {
        let detail = format!("Lines {start}-{end} are not within {name}, which has lines 1-{}.", lines.len());
        return Err(ErrorCode::InvalidRequest.because(detail));
    }
    let (first, last) = (start - fitting(lines[..start - 1].iter().rev()), end + fitting(lines[end..].iter()));
    let mut listing = String::new();
    for number in first..=last {
        let mark = if (start..=end).contains(&number) { '>' } else { ' ' };
        let _ = writeln!(listing, "{mark}{number}\t{}", lines[number - 1]);
    }
    let label = if start == end { format!("{name}:{start}") } else { format!("{name}:{start}-{end}") };
    let text = format!("The user means {label}, marked with `>` here:\n{}", fenced(language, &listing));
    Ok(Block::Context { label: Some(label), text })
}

/// How many of `lines`, from the first, serve as surroundings.
fn fitting<'a>(lines: impl Iterator<Item = &'a &'a str>) -> usize {
    let totals = lines.take(AROUND_LINES).scan(0, |bytes, line| {
        *bytes += line.len();
        Some(*bytes)
    });
    totals.take_while(|bytes| *bytes <= AROUND_BYTES).count()
}

/// In a fence longer than any run of backticks inside, so that the text cannot end it.
fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches(['\r', '\n']))
}
