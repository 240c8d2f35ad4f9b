//! A text, and the hunks in it that a model wrote and the user has yet to review.
//!
//! Each hunk holds the lines that it replaced, so whatever is in no hunk is the user's by construction, and rejecting
//! can never touch it. Hunks are carried through each change instead of being found again by a diff, which could take a
//! line that the user wrote for one that the model moved.

use std::collections::HashSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use vantage_protocol::{HunkId, SessionId};

use super::diff::{Chunk, chunks, common_ends, lines, origins};
use super::document::{BOM, split_ending};
use super::shift::{Shift, differ_only_in_indent};

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Tracked {
    /// The whole file. Lines are counted without its byte order mark.
    pub bytes: Vec<u8>,
    /// The hunks are in order, and do not overlap.
    pub hunks: Vec<Hunk>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Hunk {
    pub id: HunkId,
    pub session: SessionId,
    /// The hunk's lines, counted from 0. The range is empty for a deletion.
    pub lines: Range<usize>,
    #[serde(with = "base64_text")]
    pub old: Vec<u8>,
}

/// Who changed a text. This decides what happens to a hunk that the change touches.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cause<'a> {
    /// A model changed the text. The hunk grows, and every other change becomes a new hunk.
    Model(&'a SessionId),
    /// The user typed. The hunk is accepted, unless it was only indented along with its neighbours.
    Typing,
    /// A formatter or an undo changed the text. The hunk stays pending, since the user did not review it.
    Formatting,
    /// The hunk stays pending if only its layout changed, and is accepted otherwise.
    Unknown,
}

/// Hunks and changes that overlap one another.
struct Cluster {
    /// The cluster's lines in the text before the change.
    old: Range<usize>,
    hunks: Vec<Hunk>,
    changed: bool,
    /// How many lines the changes remove, and how many they add.
    removed: usize,
    added: usize,
}

impl Tracked {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { bytes, hunks: Vec::new() }
    }

    pub fn lines(&self) -> Vec<&[u8]> {
        lines(body(&self.bytes))
    }

    /// Replaces the text, and carries the hunks along. Returns whether a hunk was accepted because someone changed it.
    pub fn update(&mut self, bytes: &[u8], cause: Cause<'_>) -> bool {
        let before = std::mem::replace(&mut self.bytes, bytes.to_vec());
        let is_model = matches!(cause, Cause::Model(_));
        if before == bytes || (self.hunks.is_empty() && !is_model) {
            return false;
        }
        let old = lines(body(&before));
        let new = lines(body(bytes));
        // If the file's line endings changed, the lines that a reject restores need the new ending too.
        if let Some((from, to)) =
            uniform_line_ending(&old).zip(uniform_line_ending(&new)).filter(|(from, to)| from != to && !is_model)
        {
            let convert = |line: &[u8]| line.strip_suffix(from).map_or(line.into(), |content| [content, to].concat());
            self.hunks.iter_mut().for_each(|hunk| hunk.old = lines(&hunk.old).into_iter().flat_map(convert).collect());
        }
        let changes = chunks(&old, &new);
        let changes =
            if is_model { changes } else { changes.into_iter().flat_map(|chunk| align(chunk, &old, &new)).collect() };
        let removed_lines: HashSet<&[u8]> =
            changes.iter().flat_map(|chunk| &old[chunk.old.clone()]).map(|line| line.trim_ascii()).collect();

        let mut overwritten = false;
        let mut removed = 0;
        let mut added = 0;
        for mut cluster in clusters(std::mem::take(&mut self.hunks), &changes) {
            let start = cluster.old.start + added - removed;
            (removed, added) = (removed + cluster.removed, added + cluster.added);
            let range = start..cluster.old.end + added - removed;
            let shift = (!is_model && !cluster.hunks.is_empty())
                .then(|| Shift::shared(&old, cluster.old.clone(), &new, range.clone()))
                .flatten();
            if let Some(shift) = shift {
                for hunk in &mut cluster.hunks {
                    hunk.old = lines(&hunk.old).into_iter().flat_map(|line| shift.apply(line)).collect();
                }
            }
            if !cluster.changed {
                self.hunks.extend(cluster.hunks.into_iter().map(|hunk| Hunk { lines: range.clone(), ..hunk }));
                continue;
            }
            let was = &old[cluster.old.clone()];
            let is = &new[range.clone()];
            let baseline = revert(&old, cluster.old, &cluster.hunks);
            let (id, session) = match (cause, cluster.hunks.into_iter().next()) {
                _ if baseline == is.concat() => continue,
                (Cause::Model(session), _) => (HunkId::generate(), session.clone()),
                (_, None) => continue,
                (Cause::Typing, Some(hunk)) if shift.is_some() && differ_only_in_indent(was, is) => {
                    (hunk.id, hunk.session)
                }
                (Cause::Formatting, Some(hunk)) if !has_moved_line(was, is, &removed_lines) => (hunk.id, hunk.session),
                (Cause::Unknown, Some(hunk)) if without_layout(&was.concat()).eq(without_layout(&is.concat())) => {
                    (hunk.id, hunk.session)
                }
                _ => {
                    overwritten = true;
                    continue;
                }
            };
            let baseline = lines(&baseline);
            let (head, tail) = common_ends(&baseline, is);
            let old = baseline[head..baseline.len() - tail].concat();
            self.hunks.push(Hunk { id, session, lines: range.start + head..range.end - tail, old });
        }
        overwritten
    }

    /// This text with the chosen hunks reverted.
    pub fn rejecting(&self, chosen: impl Fn(&Hunk) -> bool) -> Self {
        let text = self.lines();
        let mut hunks = Vec::new();
        let mut kept: Vec<&[u8]> = Vec::new();
        let mut next = 0;
        for hunk in &self.hunks {
            kept.extend(&text[next..hunk.lines.start]);
            if chosen(hunk) {
                kept.extend(lines(&hunk.old));
            } else {
                hunks.push(Hunk { lines: kept.len()..kept.len() + hunk.lines.len(), ..hunk.clone() });
                kept.extend(&text[hunk.lines.clone()]);
            }
            next = hunk.lines.end;
        }
        kept.extend(&text[next..]);
        let bom = &self.bytes[..self.bytes.len() - body(&self.bytes).len()];
        Self { bytes: [bom, &join(&kept)].concat(), hunks }
    }
}

fn body(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(BOM).unwrap_or(bytes)
}

fn uniform_line_ending<'a>(lines: &[&'a [u8]]) -> Option<&'a [u8]> {
    let mut endings = lines.iter().map(|line| split_ending(line).1).filter(|ending| !ending.is_empty());
    endings.next().filter(|first| endings.all(|ending| ending == *first))
}

/// Joins lines. A line with no ending, which was the last of its file, gets one if other lines follow.
fn join(lines: &[&[u8]]) -> Vec<u8> {
    let ending = lines.iter().map(|line| split_ending(line).1).find(|ending| !ending.is_empty()).unwrap_or(b"\n");
    let mut bytes = Vec::new();
    for line in lines {
        if bytes.last().is_some_and(|last| *last != b'\n') {
            bytes.extend(ending);
        }
        bytes.extend(*line);
    }
    bytes
}

/// Lines `range` as they were before `hunks`.
fn revert(text: &[&[u8]], range: Range<usize>, hunks: &[Hunk]) -> Vec<u8> {
    let mut kept = Vec::new();
    let mut next = range.start;
    for hunk in hunks {
        kept.extend(&text[next..hunk.lines.start]);
        kept.extend(lines(&hunk.old));
        next = hunk.lines.end;
    }
    kept.extend(&text[next..range.end]);
    join(&kept)
}

/// The bytes that a formatter does not change: everything but white space, quotes, commas and semicolons.
fn without_layout(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && !b"'\",;".contains(byte))
}

/// Whether a line came here from elsewhere, as when imports are sorted. Rejecting would then delete it.
fn has_moved_line(was: &[&[u8]], is: &[&[u8]], removed_lines: &HashSet<&[u8]>) -> bool {
    let here: HashSet<&[u8]> = was.iter().map(|line| line.trim_ascii()).collect();
    let with_words = is.iter().map(|line| line.trim_ascii()).filter(|line| line.iter().any(u8::is_ascii_alphanumeric));
    with_words.into_iter().any(|line| removed_lines.contains(line) && !here.contains(line))
}

/// Splits a change at the lines whose layout alone changed, so that indenting a whole file does not merge its hunks.
fn align(chunk: Chunk, old: &[&[u8]], new: &[&[u8]]) -> Vec<Chunk> {
    let keys = |lines: &[&[u8]]| lines.iter().map(|line| without_layout(line).collect()).collect::<Vec<Vec<u8>>>();
    let origins = origins(&keys(&old[chunk.old.clone()]), &keys(&new[chunk.new.clone()]));
    let pairs =
        origins.into_iter().zip(chunk.new.clone()).filter_map(|(origin, line)| Some((chunk.old.start + origin?, line)));
    let mut parts = Vec::new();
    let mut at = (chunk.old.start, chunk.new.start);
    for (from, to) in pairs {
        parts.extend([Chunk { old: at.0..from, new: at.1..to }, Chunk { old: from..from + 1, new: to..to + 1 }]);
        at = (from + 1, to + 1);
    }
    parts.push(Chunk { old: at.0..chunk.old.end, new: at.1..chunk.new.end });
    parts.retain(|part| old[part.old.clone()] != new[part.new.clone()]);
    parts
}

/// Groups the hunks and changes that overlap. Adjacent ones stay apart, except a deletion and an insertion at one place.
fn clusters(hunks: Vec<Hunk>, changes: &[Chunk]) -> Vec<Cluster> {
    let of_hunk =
        |hunk: Hunk| Cluster { old: hunk.lines.clone(), hunks: vec![hunk], changed: false, removed: 0, added: 0 };
    let of_change = |Chunk { old, new }: &Chunk| Cluster {
        old: old.clone(),
        hunks: Vec::new(),
        changed: true,
        removed: old.len(),
        added: new.len(),
    };
    let mut singles: Vec<Cluster> = hunks.into_iter().map(of_hunk).chain(changes.iter().map(of_change)).collect();
    singles.sort_by_key(|single| (single.old.start, single.old.end));
    let mut clusters: Vec<Cluster> = Vec::new();
    for next in singles {
        match clusters.last_mut() {
            Some(last) if next.old.start < last.old.end || (next.changed && next.old == last.old) => {
                last.old.end = last.old.end.max(next.old.end);
                last.hunks.extend(next.hunks);
                last.changed |= next.changed;
                (last.removed, last.added) = (last.removed + next.removed, last.added + next.added);
            }
            _ => clusters.push(next),
        }
    }
    clusters
}

mod base64_text {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(bytes))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}
