//! Finds a line again in a later version of its file, with no record of the edits in between.
//!
//! A fingerprint has the line's text and its neighbours. A line such as `end` occurs many times, so each occurrence gets
//! a score for how well its neighbours match. A match must score higher than every other occurrence did when the
//! fingerprint was made. Otherwise a note whose code was deleted would jump to an identical line elsewhere.

use serde::{Deserialize, Serialize};

use super::anchor::{Lines, has_same_words};

/// How many lines on each side count as neighbours. Lines beyond a blank line do not count: when a function is deleted,
/// they become the neighbours of the next function.
const NEIGHBOURS: usize = 4;
/// A line of this length is recognised even if all its neighbours have changed.
const DISTINCTIVE_BYTES: usize = 20;

/// Fingerprints are stored, so the serialised names of the fields must stay.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fingerprint {
    /// The line's number when the fingerprint was made.
    pub line: usize,
    pub anchor: String,
    /// The neighbours above and below, with the nearest first.
    before: Vec<String>,
    after: Vec<String>,
    #[serde(rename = "least_fit")]
    min_score: usize,
    /// How many identical lines had the same score, including this one.
    #[serde(rename = "peers")]
    equal_count: usize,
    /// How many of those lines were above this one.
    #[serde(rename = "rank")]
    equal_above: usize,
}

impl Fingerprint {
    pub fn of(lines: &Lines, line: usize) -> Self {
        let [before, after] = neighbours(lines, line).map(|side| side.into_iter().map(Into::into).collect());
        let anchor = lines.anchor(line).into();
        let mut fingerprint = Self { line, anchor, before, after, min_score: 0, equal_count: 0, equal_above: 0 };
        let own_score = fingerprint.score(lines, line);
        let (equals, others): (Vec<_>, Vec<_>) =
            fingerprint.candidates(lines).partition(|(_, score)| *score == own_score);
        let needs_neighbour = usize::from(fingerprint.anchor.len() < DISTINCTIVE_BYTES).min(own_score);
        fingerprint.min_score = others.iter().map(|(_, score)| score + 1).max().unwrap_or(needs_neighbour);
        fingerprint.equal_count = equals.len();
        fingerprint.equal_above = equals.iter().filter(|(at, _)| *at < line).count();
        fingerprint
    }

    pub fn find(&self, lines: &Lines) -> Option<usize> {
        let matches: Vec<_> = self.candidates(lines).filter(|(_, score)| *score >= self.min_score).collect();
        if self.equal_count > 1 {
            return (matches.len() == self.equal_count).then(|| matches[self.equal_above].0);
        }
        let best = matches.into_iter().max_by_key(|(at, score)| (*score, std::cmp::Reverse(at.abs_diff(self.line))));
        best.map(|(at, _)| at)
    }

    /// Like `find`, but `x+1` also equals `x + 1`.
    pub fn find_ignoring_spaces(&self, lines: &Lines) -> Option<usize> {
        let anchor = without_spaces(&self.anchor);
        let has_anchor = |(_, text): (usize, &str)| text.chars().filter(|c| !c.is_whitespace()).eq(anchor.chars());
        if !lines.numbered().any(has_anchor) {
            return None;
        }
        let [before, after] =
            [&self.before, &self.after].map(|side| side.iter().map(|it| without_spaces(it)).collect());
        let text: String = lines.numbered().map(|(_, line)| without_spaces(line) + "\n").collect();
        Self { anchor, before, after, ..*self }.find(&Lines::new(&text))
    }

    /// A stricter check, for making an edit: even a distinctive line must still have one of its neighbours.
    pub fn is_surely_at(&self, lines: &Lines, line: usize) -> bool {
        let was_alone = self.before.is_empty() && self.after.is_empty();
        self.find(lines) == Some(line) && (was_alone || self.score(lines, line) > 0)
    }

    fn candidates(&self, lines: &Lines) -> impl Iterator<Item = (usize, usize)> {
        lines.with_same_words(&self.anchor).into_iter().map(|at| (at, self.score(lines, at)))
    }

    /// Each neighbour that is still nearby adds to the score, and nearer ones add more. One that has not moved adds double.
    fn score(&self, lines: &Lines, line: usize) -> usize {
        let side = |(then, now): (&Vec<String>, Vec<&str>)| -> usize {
            let one = |(distance, text): (usize, &String)| {
                let in_place = now.get(distance).is_some_and(|other| has_same_words(other, text));
                let near = now.iter().any(|other| has_same_words(other, text));
                (NEIGHBOURS - distance) * (usize::from(in_place) + usize::from(near))
            };
            then.iter().enumerate().map(one).sum()
        };
        [&self.before, &self.after].into_iter().zip(neighbours(lines, line)).map(side).sum()
    }
}

fn neighbours(lines: &Lines, line: usize) -> [Vec<&str>; 2] {
    let nearest = |numbers: &mut dyn Iterator<Item = usize>| {
        let texts = numbers.map_while(|at| lines.get(at)).map(str::trim);
        texts.take_while(|text| !text.is_empty()).take(NEIGHBOURS).collect()
    };
    [nearest(&mut (1..line).rev()), nearest(&mut (line + 1..))]
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}
