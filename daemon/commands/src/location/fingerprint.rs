//! Knowing a line again in any later version of its file, with no record of the edits between.
//!
//! A line is known by its text and its neighbours. Lines such as `end` have twins, so a fingerprint also records how
//! well the best twin fitted those neighbours. A line has to fit better than that, or a note whose code was deleted
//! would jump to a twin.

use serde::{Deserialize, Serialize};

use super::anchor::{Lines, same};

/// How many lines count as neighbours, on each side. None past a blank line does: when a function is deleted, those
/// become the neighbours of the function beside it.
const NEIGHBOURS: usize = 4;
/// A line this long is itself even among strangers.
const DISTINCTIVE: usize = 20;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Where it was.
    pub line: usize,
    pub anchor: String,
    /// The nearest first.
    before: Vec<String>,
    after: Vec<String>,
    least_fit: usize,
    /// How many lines fitted as well as it did, itself included, and how many of those were above it.
    peers: usize,
    rank: usize,
}

impl Fingerprint {
    pub fn of(lines: &Lines, line: usize) -> Self {
        let [before, after] = neighbours(lines, line).map(|side| side.into_iter().map(Into::into).collect());
        let anchor = lines.anchor(line).into();
        let mut print = Self { line, anchor, before, after, least_fit: 0, peers: 0, rank: 0 };
        let own = print.fit(lines, line);
        let (peers, twins): (Vec<_>, Vec<_>) = print.candidates(lines).partition(|(_, fit)| *fit == own);
        let needs_company = usize::from(print.anchor.len() < DISTINCTIVE).min(own);
        print.least_fit = twins.iter().map(|(_, fit)| fit + 1).max().unwrap_or(needs_company);
        (print.peers, print.rank) = (peers.len(), peers.iter().filter(|(at, _)| *at < line).count());
        print
    }

    pub fn find(&self, lines: &Lines) -> Option<usize> {
        let fitting: Vec<_> = self.candidates(lines).filter(|(_, fit)| *fit >= self.least_fit).collect();
        if self.peers > 1 {
            return (fitting.len() == self.peers).then(|| fitting[self.rank].0);
        }
        let best = fitting.into_iter().max_by_key(|(at, fit)| (*fit, std::cmp::Reverse(at.abs_diff(self.line))));
        best.map(|(at, _)| at)
    }

    /// Enough to edit by: however distinctive the line, one of its neighbours has to be there too.
    pub fn is_surely_at(&self, lines: &Lines, line: usize) -> bool {
        let was_alone = self.before.is_empty() && self.after.is_empty();
        self.find(lines) == Some(line) && (was_alone || self.fit(lines, line) > 0)
    }

    fn candidates(&self, lines: &Lines) -> impl Iterator<Item = (usize, usize)> {
        lines.numbered().filter(|(_, text)| same(text, &self.anchor)).map(|(at, _)| (at, self.fit(lines, at)))
    }

    /// Each neighbour that is still near counts, and the nearer ones more. One that is in its very place counts double.
    fn fit(&self, lines: &Lines, line: usize) -> usize {
        let side = |(then, now): (&Vec<String>, Vec<&str>)| -> usize {
            let one = |(distance, text): (usize, &String)| {
                let in_place = now.get(distance).is_some_and(|other| same(text, other));
                let near = now.iter().any(|other| same(text, other));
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
