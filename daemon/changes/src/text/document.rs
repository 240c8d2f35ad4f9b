//! A file as a model sees it, with `\n` endings and no byte order mark. An edit of that text is mapped back to the bytes.

use std::ops::Range;

use super::diff::{lines, origins};

pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// In the text, each byte that is not UTF-8 is escaped as one of the last 256 code points, which are for private use.
const ESCAPES: u32 = 0x10_FF00;

pub struct Document<'a> {
    bom: &'a [u8],
    /// The lines with their original endings.
    lines: Vec<&'a [u8]>,
    text: String,
    is_utf8: bool,
    /// Where each line starts in `text`.
    starts: Vec<usize>,
}

impl<'a> Document<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let (bom, body) = bytes.split_at(if bytes.starts_with(BOM) { BOM.len() } else { 0 });
        let lines = lines(body);
        let mut text = String::with_capacity(body.len());
        let mut starts = Vec::new();
        for line in &lines {
            starts.push(text.len());
            let (content, ending) = split_ending(line);
            decode(content, &mut text);
            text.extend((!ending.is_empty()).then_some('\n'));
        }
        Self { bom, lines, text, is_utf8: str::from_utf8(body).is_ok(), starts }
    }

    pub fn is_utf8(&self) -> bool {
        self.is_utf8
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line, from 0, that holds this offset of the text.
    pub fn line_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|start| *start <= offset).saturating_sub(1)
    }

    /// The offsets of these lines, from 0, with their endings.
    pub fn span(&self, lines: Range<usize>) -> Range<usize> {
        let start = |line: usize| self.starts.get(line).copied().unwrap_or(self.text.len());
        start(lines.start)..start(lines.end)
    }

    /// The file with `range` of its text replaced. Lines that come out the same keep their bytes, and new lines get
    /// the line ending of their neighbours.
    pub fn splice(&self, range: Range<usize>, replacement: &str) -> Vec<u8> {
        let touched = self.line_at(range.start)..(self.line_at(range.end) + 1).min(self.lines.len());
        let span = self.span(touched.clone());
        let before = &self.text[span.start..range.start];
        let after = &self.text[range.end..span.end];
        // The line where the range ends keeps its own ending, which is not part of the range.
        let own_ending =
            self.lines[touched.clone()].last().filter(|_| !after.is_empty()).map(|line| split_ending(line).1);
        let new = format!("{before}{}{after}", replacement.replace("\r\n", "\n"));
        let old: Vec<_> = self.text[span].split_inclusive('\n').collect();
        let new: Vec<_> = new.split_inclusive('\n').collect();

        let mut bytes = self.bom.to_vec();
        self.lines[..touched.start].iter().for_each(|line| bytes.extend(*line));
        let mut ending = self.ending_near(touched.start);
        for (index, (line, origin)) in new.iter().zip(origins(&old, &new)).enumerate() {
            if let Some(original) = origin.map(|origin| split_ending(self.lines[touched.start + origin]).1) {
                ending = if original.is_empty() { ending } else { original };
            }
            encode(line.trim_end_matches('\n'), &mut bytes);
            if line.ends_with('\n') {
                bytes.extend(own_ending.filter(|_| index + 1 == new.len()).unwrap_or(ending));
            }
        }
        self.lines[touched.end..].iter().for_each(|line| bytes.extend(*line));
        bytes
    }

    fn ending_near(&self, line: usize) -> &'a [u8] {
        let endings = self.lines.iter().take(line + 1).rev().map(|line| split_ending(line).1);
        endings.into_iter().find(|ending| !ending.is_empty()).unwrap_or(b"\n")
    }
}

pub fn split_ending(line: &[u8]) -> (&[u8], &[u8]) {
    let ending = if line.ends_with(b"\r\n") { 2 } else { usize::from(line.ends_with(b"\n")) };
    line.split_at(line.len() - ending)
}

pub fn is_escape(c: char) -> bool {
    u32::from(c) >= ESCAPES
}

fn decode(bytes: &[u8], text: &mut String) {
    let escape = |byte: &u8| char::from_u32(ESCAPES + u32::from(*byte));
    for chunk in bytes.utf8_chunks() {
        // A file may really hold such code points. They start with this byte, and are escaped like any stray one.
        if chunk.valid().as_bytes().contains(&0xf4) {
            for c in chunk.valid().chars() {
                match is_escape(c) {
                    true => text.extend(c.encode_utf8(&mut [0; 4]).as_bytes().iter().filter_map(escape)),
                    false => text.push(c),
                }
            }
        } else {
            text.push_str(chunk.valid());
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
}

fn encode(text: &str, bytes: &mut Vec<u8>) {
    for c in text.chars() {
        match is_escape(c) {
            true => bytes.push((u32::from(c) - ESCAPES) as u8),
            false => bytes.extend(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
}
