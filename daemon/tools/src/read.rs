//! `read`: numbered lines of a file. It reads no more of the file than it has to, and holds no more than it returns.

use std::fmt::Write;
use std::io::{self, BufRead, Read};

use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Plan, Scope, Tool, ToolError};
use vantage_policy::Effect;
use vantage_workspace::Text;

const DEFAULT_LINES: usize = 2000;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    /// First line, from 1
    offset: Option<usize>,
    /// In lines
    limit: Option<usize>,
    /// Bytes of a very long first line to skip
    skip: Option<u64>,
}

pub fn tool() -> Tool {
    Tool::new("read", "Read a text file as the user sees it. Each line starts with its number and a tab.", plan)
}

fn plan(Arguments { path, offset, limit, skip }: Arguments, scope: Scope) -> Result<Plan, ToolError> {
    let place = scope.workspace().place(path);
    let title = offset.map_or_else(|| format!("read {place}"), |line| format!("read {place}:{line}"));
    let window = Window {
        first: offset.unwrap_or(1).max(1),
        lines: limit.filter(|lines| *lines > 0).unwrap_or(DEFAULT_LINES),
        skip: skip.unwrap_or(0),
        bytes: scope.output_limit,
    };
    let file = place.clone();
    let work = async move {
        let (revision, (lines, whole)) =
            scope.workspace().read(&file, move |text| Ok((text.revision.clone(), window.of(text)?))).await?;
        if let Some(revision) = revision {
            scope.saw(&file, revision, whole).await?;
        }
        Ok(lines)
    };
    Ok(Plan::new(title, Effect::Read, work).touching("path", &place))
}

struct Window {
    first: usize,
    lines: usize,
    skip: u64,
    bytes: usize,
}

impl Window {
    /// Also says whether that is all of the file.
    fn of(&self, Text { mut reader, unsaved, .. }: Text) -> io::Result<(String, bool)> {
        let mut passed = 0;
        while passed + 1 < self.first && reader.skip_until(b'\n')? > 0 {
            passed += 1;
        }
        let from_start = io::copy(&mut reader.by_ref().take(self.skip), &mut io::sink())? == 0 && passed == 0;
        if reader.fill_buf()?.is_empty() {
            return Ok((
                if passed == 0 { "[The file is empty.]".into() } else { format!("[The file ends at line {passed}.]") },
                from_start,
            ));
        }
        let mut shown = String::new();
        let rest = self.number(&mut reader, &mut shown)?;
        shown.extend(rest.iter().map(|rest| format!("[{rest}]\n")));
        if unsaved {
            shown.push_str("[This is the editor's unsaved text.]\n");
        }
        Ok((shown, from_start && rest.is_none()))
    }

    /// Writes the lines that fit. If any are left, says how to get them.
    fn number(&self, reader: &mut impl BufRead, shown: &mut String) -> io::Result<Option<String>> {
        let mut line = Vec::new();
        for number in self.first.. {
            if reader.fill_buf()?.is_empty() {
                break;
            }
            let more = || Some(format!("Cut after line {}. For more, read with offset={number}.", number - 1));
            if number - self.first == self.lines {
                return Ok(more());
            }
            line.clear();
            let room = self.bytes.saturating_sub(shown.len());
            reader.by_ref().take(room as u64).read_until(b'\n', &mut line)?;
            let whole = line.ends_with(b"\n") || (!line.is_empty() && reader.fill_buf()?.is_empty());
            if !whole && number > self.first {
                return Ok(more());
            }
            if !whole {
                line.truncate(line.len() - line.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len()));
            }
            let _ = writeln!(shown, "{number}\t{}", String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']));
            if !whole {
                let (skip, next) = (self.skip + line.len() as u64, number + 1);
                return Ok(Some(format!(
                    "Line {number} is cut after {skip} bytes. For more of it, read with offset={number} and skip={skip}; \
                     for the next line, with offset={next}."
                )));
            }
        }
        Ok(None)
    }
}
