//! The code that the user selected, or the code at their cursor.

use std::fmt::Write;
use std::io::Read;
use std::sync::Arc;

use vantage_protocol::{Block, ErrorCode, LineRange, Problem, ThreadVersion};
use vantage_workspace::Place;

use super::{fenced, permit};
use crate::RunContext;

/// How much of a file the model sees on each side of the selected lines.
const NEARBY_LINES: usize = 40;
const NEARBY_BYTES: usize = 2000;
const FILE_LIMIT: u64 = 32 << 20;

#[derive(Clone)]
pub struct Code {
    /// The file, or `None` for a buffer with no name.
    pub place: Option<Place>,
    pub language: String,
    /// The whole file, as the user saw it when they asked.
    pub text: Arc<str>,
    /// The selected lines of the file.
    pub range: LineRange,
    /// The cursor's byte offset in its line. It is set only if nothing is selected.
    pub cursor: Option<usize>,
    /// The version that `text` is of, if that is not the working tree.
    pub version: Option<ThreadVersion>,
}

impl Code {
    pub(super) fn new(
        place: Option<Place>,
        language: String,
        text: String,
        range: Option<LineRange>,
        cursor: Option<usize>,
    ) -> Result<Self, Problem> {
        let count = text.lines().count().max(1);
        let text = text.trim_start_matches('\u{feff}').into();
        let range = range.unwrap_or(LineRange { start: 1, end: count });
        let code = Self { place, language, text, range, cursor, version: None };
        let LineRange { start, end } = code.range;
        if start == 0 || start > end || end > count {
            let detail = format!("Lines {start}-{end} are not within {}, which has lines 1-{count}.", code.name());
            return Err(ErrorCode::InvalidRequest.because(detail));
        }
        Ok(code)
    }

    pub fn name(&self) -> String {
        self.place.as_ref().map_or_else(|| "an unnamed buffer".into(), Place::to_string)
    }

    /// Returns a label such as `src/main.rs:10-20`.
    pub fn label(&self) -> String {
        let name = self.name();
        let LineRange { start, end } = self.range;
        if start == end { format!("{name}:{start}") } else { format!("{name}:{start}-{end}") }
    }

    /// Returns the nearby lines before the range, the lines in the range, and the nearby lines after it.
    pub fn with_nearby_lines(&self) -> [Vec<&str>; 3] {
        let lines: Vec<&str> = if self.text.is_empty() { vec![""] } else { self.text.lines().collect() };
        let before = &lines[..self.range.start - 1];
        let range = &lines[self.range.start - 1..self.range.end];
        let after = &lines[self.range.end..];
        [&before[before.len() - count_nearby(before.iter().rev())..], range, &after[..count_nearby(after.iter())]]
            .map(<[_]>::to_vec)
    }

    pub(super) fn excerpt(&self) -> Block {
        let parts = self.with_nearby_lines();
        let label = self.label();
        let mut listing = String::new();
        let marked =
            parts.iter().zip([' ', '>', ' ']).flat_map(|(lines, mark)| lines.iter().map(move |line| (mark, line)));
        for ((mark, line), number) in marked.zip(self.range.start - parts[0].len()..) {
            let _ = writeln!(listing, "{mark}{number}\t{line}");
        }
        let mut text = format!("The user means {label}, marked with `>` here:\n{}", fenced(&self.language, &listing));
        if let Some(version) = &self.version {
            let version = version.describe();
            let _ = write!(text, "\nThis code is from {version}. Your tools read the working tree, which may differ.");
        }
        Block::Context { label: Some(label), text }
    }
}

/// Returns the text that the client sent, or else the file's text. Fails if the model may not see the file.
pub(super) async fn text_of(
    place: Option<&Place>,
    sent: Option<String>,
    run_context: &RunContext,
) -> Result<String, Problem> {
    place.map_or(Ok(()), |place| permit(place, sent.is_some(), run_context))?;
    match (sent, place) {
        (Some(text), _) => Ok(text),
        (None, Some(place)) => read(place, run_context).await,
        (None, None) => Err(ErrorCode::InvalidRequest.because("A `code` context needs a `path` or a `text`.")),
    }
}

pub(super) async fn read(place: &Place, run_context: &RunContext) -> Result<String, Problem> {
    let whole = run_context.workspace.read(place, |text| {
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

/// Counts how many of the first `lines` fit within the limits for nearby lines.
fn count_nearby<'a>(lines: impl Iterator<Item = &'a &'a str>) -> usize {
    let totals = lines.take(NEARBY_LINES).scan(0, |bytes, line| {
        *bytes += line.len();
        Some(*bytes)
    });
    totals.take_while(|bytes| *bytes <= NEARBY_BYTES).count()
}
