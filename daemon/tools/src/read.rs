//! `read`: the numbered lines of a text file, or an image or a PDF.

use std::fmt::Write;
use std::io::{self, BufRead, Cursor, Read};
use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Tool, ToolContext, ToolError, ToolOutput};
use vantage_changes::WriteTarget;
use vantage_changes::text::to_utf8;
use vantage_index::outline;
use vantage_policy::Effect;
use vantage_workspace::{Charset, Error, Place, Text, blocking, revision};

use crate::read_progress::{END, FileVersion, ReadProgress};
use crate::{media, paths};

const DEFAULT_LINES: usize = 2000;
const OUTLINE_BYTES: usize = 6000;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// Lines, 2000 by default
    limit: Option<usize>,
    /// Bytes of a very long first line to skip
    skip: Option<u64>,
    #[schemars(extend("unlisted" = true))]
    end_line: Option<usize>,
}

pub fn tool() -> Tool {
    let description = "Read a text file, image or PDF. Each line is shown after its number and a tab.";
    let progress = Arc::<ReadProgress>::default();
    Tool::new("read", description, move |arguments, context| plan(arguments, progress.clone(), context))
}

fn plan(arguments: Arguments, progress: Arc<ReadProgress>, context: ToolContext) -> Result<Plan, ToolError> {
    let Arguments { path, offset, limit, skip, end_line } = arguments;
    let place = paths::place(&path, &context)?;
    let title = offset.map_or_else(|| format!("read {place}"), |line| format!("read {place}:{line}"));
    let first = offset.unwrap_or(1).max(1);
    let up_to_end_line = end_line.map(|last| last.saturating_add(1).saturating_sub(first));
    let lines = limit.into_iter().chain(up_to_end_line).filter(|lines| *lines > 0).min().unwrap_or(DEFAULT_LINES);
    let window = Window { first, lines, skip: skip.unwrap_or(0), bytes: context.output_limit };
    Ok(Plan::with_output(title, Effect::Read, read(place.clone(), window, progress, context)).touching("path", &place))
}

async fn read(
    place: Place,
    window: Window,
    progress: Arc<ReadProgress>,
    context: ToolContext,
) -> Result<ToolOutput, ToolError> {
    // The start of a PDF can look like text.
    let is_named_pdf = place.real.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("pdf"));
    if is_named_pdf
        && place.real.is_file()
        && let Some(report) = media::attach(&place, &context).await?
    {
        return Ok(report);
    }
    match read_with_outline(&place, window, &context).await {
        Ok(Excerpt { revision, shown, lines }) => {
            if let Some(revision) = revision {
                let file = FileVersion { reader: context.author.reader.clone(), path: place.real.clone(), revision };
                context.record_seen(&place, file.revision.clone(), progress.record(file, lines)).await?;
            }
            Ok(shown.into())
        }
        Err(error @ Error::Binary { .. }) => media::attach(&place, &context).await?.ok_or_else(|| error.into()),
        Err(Error::Missing(_)) => Err(paths::missing(&place, &context)),
        Err(error) => Err(error.into()),
    }
}

/// If a read from the first line is cut short, the file's outline tells the model where to read on.
async fn read_with_outline(place: &Place, window: Window, context: &ToolContext) -> Result<Excerpt, Error> {
    let excerpt = read_text(place, window, context).await?;
    let path = place.to_string();
    if window.first > 1 || window.skip > 0 || excerpt.lines.end == END {
        return Ok(excerpt);
    }
    let Ok(text) = context.workspace().read_whole(place).await else { return Ok(excerpt) };
    let first_unseen = excerpt.lines.end as u32;
    let budget = OUTLINE_BYTES.min(window.bytes / 6);
    let Some(outline) = blocking(move || outline(&path, &text, first_unseen, budget)).await else { return Ok(excerpt) };
    let window = Window { bytes: window.bytes.saturating_sub(outline.len()), ..window };
    let mut excerpt = read_text(place, window, context).await?;
    let _ = write!(excerpt.shown, "[The file's outline, with the lines of each definition:]\n{outline}");
    Ok(excerpt)
}

async fn read_text(place: &Place, window: Window, context: &ToolContext) -> Result<Excerpt, Error> {
    let workspace = context.workspace();
    let read = workspace.read(place, move |text| Ok((text.depends_on_encoding, window.of(text)?)));
    let (depends_on_encoding, excerpt) = read.await?;
    if !depends_on_encoding || workspace.editor().is_none() {
        return Ok(excerpt);
    }
    Ok(read_in_buffer_encoding(place, window, context).await.unwrap_or(excerpt))
}

/// Returns `None` unless the editor has the file open in an encoding other than UTF-8.
async fn read_in_buffer_encoding(place: &Place, window: Window, context: &ToolContext) -> Option<Excerpt> {
    let file = context.run_context.changes().open(context.workspace(), place, WriteTarget::Auto).await.ok()?;
    let charset = Some(file.buffer_format()?.charset()).filter(|charset| *charset != Charset::Utf8)?;
    let bytes = file.bytes()?.to_vec();
    let unsaved = file.is_unsaved();
    drop(file);
    blocking(move || {
        let reader = Box::new(Cursor::new(to_utf8(charset, &bytes)));
        window.of(Text { reader, unsaved, revision: Some(revision(&bytes)), depends_on_encoding: true }).ok()
    })
    .await
}

struct Excerpt {
    /// The text for the model.
    shown: String,
    /// The lines that the text shows in full.
    lines: Range<usize>,
    revision: Option<String>,
}

/// The part of a file that a call shows.
#[derive(Clone, Copy)]
struct Window {
    first: usize,
    lines: usize,
    skip: u64,
    bytes: usize,
}

impl Window {
    fn of(&self, Text { mut reader, unsaved, revision, .. }: Text) -> io::Result<Excerpt> {
        let mut passed = 0;
        while passed + 1 < self.first && reader.skip_until(b'\n')? > 0 {
            passed += 1;
        }
        let skipped = io::copy(&mut reader.by_ref().take(self.skip), &mut io::sink())?;
        let first_whole = passed + 1 + usize::from(skipped > 0);
        if reader.fill_buf()?.is_empty() {
            let note = match passed {
                0 => "[The file is empty.]".into(),
                _ => format!("[The file ends at line {passed}.]"),
            };
            return Ok(Excerpt { shown: note, lines: first_whole..END, revision });
        }
        let mut shown = String::new();
        let end = self.number(&mut reader, &mut shown)?;
        if unsaved {
            shown.push_str("[This is the editor's unsaved text.]\n");
        }
        Ok(Excerpt { shown, lines: first_whole..end, revision })
    }

    /// Writes the lines that fit into `shown`, and a note on how to get any others. Returns the number of the first line
    /// that is not shown in full, or `END`.
    fn number(&self, reader: &mut impl BufRead, shown: &mut String) -> io::Result<usize> {
        let mut line = Vec::new();
        for number in self.first.. {
            if reader.fill_buf()?.is_empty() {
                break;
            }
            line.clear();
            let room = if number - self.first == self.lines { 0 } else { self.bytes.saturating_sub(shown.len()) };
            reader.by_ref().take(room as u64).read_until(b'\n', &mut line)?;
            let is_whole = line.ends_with(b"\n") || (!line.is_empty() && reader.fill_buf()?.is_empty());
            if !is_whole && number > self.first {
                let _ = writeln!(shown, "[Cut after line {}. For more, read with offset={number}.]", number - 1);
                return Ok(number);
            }
            if !is_whole {
                line.truncate(line.len() - line.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len()));
            }
            let _ = writeln!(shown, "{number}\t{}", String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']));
            if !is_whole {
                let skip = self.skip + line.len() as u64;
                let next = number + 1;
                let _ = writeln!(
                    shown,
                    "[Line {number} is cut after {skip} bytes. For more of it, read with offset={number} and skip={skip}; \
                     for the next line, with offset={next}.]"
                );
                return Ok(number);
            }
        }
        Ok(END)
    }
}
