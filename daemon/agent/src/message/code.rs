//! Code that the user points at.

use std::fmt::Write;
use std::io::Read;
use std::sync::Arc;

use vantage_protocol::{Block, ErrorCode, LineRange, Problem};
use vantage_workspace::Place;

use super::{fenced, permit};
use crate::RunContext;

/// How much of a file the model sees on each side of the lines in question.
const NEARBY_LINES: usize = 40;
const NEARBY_BYTES: usize = 2000;
const FILE_LIMIT: u64 = 32 << 20;

#[derive(Clone)]
pub struct Code {
    /// Absent for a buffer with no name.
    pub place: Option<Place>,
    pub language: String,
    /// The whole file, as the user saw it when they asked.
    pub text: Arc<str>,
    /// Within the file.
    pub range: LineRange,
    /// If nothing is selected: how many bytes of the line precede the cursor.
    pub cursor: Option<usize>,
}

impl Code {
    pub(super) fn new(
        place: Option<Place>,
        language: String,
        text: String,
        range: Option<LineRange>,
        cursor: Option<usize>,
    ) -> Result<Self, Problem> {
        let (text, count) = (text.trim_start_matches('\u{feff}').into(), text.lines().count().max(1));
        let code = Self { place, language, text, range: range.unwrap_or(LineRange { start: 1, end: count }), cursor };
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

    /// Such as `src/main.rs:10-20`.
    pub fn label(&self) -> String {
        let (name, LineRange { start, end }) = (self.name(), self.range);
        if start == end { format!("{name}:{start}") } else { format!("{name}:{start}-{end}") }
    }

    /// The lines before the range that serve as its surroundings, the range, and those after it.
    pub fn with_nearby_lines(&self) -> [Vec<&str>; 3] {
        let lines: Vec<&str> = if self.text.is_empty() { vec![""] } else { self.text.lines().collect() };
        let (before, range, after) =
            (&lines[..self.range.start - 1], &lines[self.range.start - 1..self.range.end], &lines[self.range.end..]);
        [&before[before.len() - count_nearby(before.iter().rev())..], range, &after[..count_nearby(after.iter())]]
            .map(<[_]>::to_vec)
    }

    pub(super) fn excerpt(&self) -> Block {
        let (parts, label, mut listing) = (self.with_nearby_lines(), self.label(), String::new());
        let marked =
            parts.iter().zip([' ', '>', ' ']).flat_map(|(lines, mark)| lines.iter().map(move |line| (mark, line)));
        for ((mark, line), number) in marked.zip(self.range.start - parts[0].len()..) {
            let _ = writeln!(listing, "{mark}{number}\t{line}");
        }
        let text = format!("The user means {label}, marked with `>` here:\n{}", fenced(&self.language, &listing));
        Block::Context { label: Some(label), text }
    }
}

/// The text that the client sent, or else the file's, if it may go to the model.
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

/// How many of `lines`, from the first, serve as surroundings.
fn count_nearby<'a>(lines: impl Iterator<Item = &'a &'a str>) -> usize {
    let totals = lines.take(NEARBY_LINES).scan(0, |bytes, line| {
        *bytes += line.len();
        Some(*bytes)
    });
    totals.take_while(|bytes| *bytes <= NEARBY_BYTES).count()
}
