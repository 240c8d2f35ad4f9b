//! Among repeated lines, an insertion or a deletion has several possible places. This module picks the place that keeps a
//! change out of the hunks.

use std::ops::Range;

use super::diff::Chunk;
use super::tracked::Hunk;

/// Moves each change to a place where it reaches into as few hunks as possible.
pub fn slide_off_hunks(old: &[&[u8]], new: &[&[u8]], changes: &mut [Chunk], hunks: &[Hunk]) {
    for index in 0..changes.len() {
        if touches(&changes[index].old, hunks) {
            let places = places_of_change(old, new, changes, index).into_iter();
            if let Some(best) = places.min_by_key(|place| touched(&place.old, hunks).count()) {
                changes[index] = best;
            }
        }
    }
}

/// Separates a deletion from a hunk of inserted lines that it partly overlaps, by moving either of them or both.
pub fn slide_apart(old: &[&[u8]], new: &[&[u8]], changes: &mut [Chunk], hunks: &mut [Hunk]) {
    for index in 0..changes.len() {
        let deleted = changes[index].old.clone();
        let at = hunks.partition_point(|hunk| hunk.lines.end <= deleted.start);
        let [hunk] = touched(&deleted, hunks).collect::<Vec<_>>()[..] else { continue };
        let is_partial = (deleted.start < hunk.lines.start) == (deleted.end < hunk.lines.end)
            && deleted.start != hunk.lines.start
            && deleted.end != hunk.lines.end;
        if !is_partial || !hunk.old.is_empty() || hunk.lines.is_empty() {
            continue;
        }
        let above =
            [at.checked_sub(1).map(|it| hunks[it].lines.end), index.checked_sub(1).map(|it| changes[it].old.end)];
        let below = [hunks.get(at + 1).map(|it| it.lines.start), changes.get(index + 1).map(|it| it.old.start)];
        let room =
            above.into_iter().flatten().max().unwrap_or(0)..below.into_iter().flatten().min().unwrap_or(old.len());
        let hunk_places: Vec<_> = offsets(old, &hunk.lines, &room).map(|by| shifted(&hunk.lines, by)).collect();
        let apart = places_of_change(old, new, changes, index).into_iter().find_map(|place| {
            let is_clear = |lines: &&Range<usize>| lines.end <= place.old.start || place.old.end <= lines.start;
            let lines = hunk_places.iter().find(is_clear)?.clone();
            touched(&place.old, hunks).all(|other| other.id == hunk.id).then_some((place, lines))
        });
        if let Some(apart) = apart {
            (changes[index], hunks[at].lines) = apart;
        }
    }
}

pub fn touches(lines: &Range<usize>, hunks: &[Hunk]) -> bool {
    touched(lines, hunks).next().is_some()
}

/// The hunks that a change of these lines would reach into.
pub fn touched<'h>(lines: &Range<usize>, hunks: &'h [Hunk]) -> impl Iterator<Item = &'h Hunk> + use<'h> {
    let Range { start, end } = *lines;
    let first = hunks.partition_point(|hunk| hunk.lines.end <= start);
    hunks[first..].iter().take_while(move |hunk| hunk.lines.start < end)
}

/// Returns the places at which a change gives the same text. Its present place is the first.
fn places_of_change(old: &[&[u8]], new: &[&[u8]], changes: &[Chunk], index: usize) -> Vec<Chunk> {
    let change = &changes[index];
    let (text, moved) = match (change.old.is_empty(), change.new.is_empty()) {
        (true, _) => (new, &change.new),
        (_, true) => (old, &change.old),
        _ => return vec![change.clone()],
    };
    let room_above = change.old.start - index.checked_sub(1).map_or(0, |above| changes[above].old.end);
    let room_below = changes.get(index + 1).map_or(old.len(), |below| below.old.start) - change.old.end;
    let room = moved.start - room_above..moved.end + room_below;
    offsets(text, moved, &room)
        .map(|by| Chunk { old: shifted(&change.old, by), new: shifted(&change.new, by) })
        .collect()
}

/// Returns the distances by which inserted or deleted lines can move inside `room`. The first distance is 0.
fn offsets(text: &[&[u8]], lines: &Range<usize>, room: &Range<usize>) -> impl Iterator<Item = isize> + use<> {
    let up =
        (1..=lines.start.saturating_sub(room.start)).take_while(|by| text[lines.start - by] == text[lines.end - by]);
    let down = (0..room.end.saturating_sub(lines.end)).take_while(|by| text[lines.start + by] == text[lines.end + by]);
    (-(up.count() as isize)..=0).rev().chain(1..=down.count() as isize)
}

fn shifted(lines: &Range<usize>, by: isize) -> Range<usize> {
    lines.start.saturating_add_signed(by)..lines.end.saturating_add_signed(by)
}
