//! When the text around a hunk is indented differently, the lines that the hunk replaced are shifted in the same way.

use std::ops::Range;

/// A change of indentation: the prefix `from` became `to`.
#[derive(Clone, Copy, PartialEq)]
pub struct Shift<'a> {
    from: &'a [u8],
    to: &'a [u8],
}

impl<'a> Shift<'a> {
    /// The shift from lines `was` of `old` to lines `is` of `new`, if a neighbouring line shifted in the same way.
    ///
    /// If the lines shifted alone, someone corrected their indentation. That says nothing about the lines that they replaced.
    pub fn shared(old: &[&'a [u8]], was: Range<usize>, new: &[&'a [u8]], is: Range<usize>) -> Option<Self> {
        let above = Self::between(old[..was.start].iter().rev(), new[..is.start].iter().rev());
        let below = Self::between(old[was.end..].iter(), new[is.end..].iter());
        match was.is_empty() {
            true => above.filter(|_| above == below),
            false => Self::between(old[was].iter(), new[is].iter()).filter(|own| [above, below].contains(&Some(*own))),
        }
    }

    pub fn apply(self, line: &[u8]) -> Vec<u8> {
        line.strip_prefix(self.from).filter(|_| has_text(line)).map_or(line.into(), |rest| [self.to, rest].concat())
    }

    /// Compares the first line with text on each side.
    fn between<'b>(
        mut old: impl Iterator<Item = &'b &'a [u8]>,
        mut new: impl Iterator<Item = &'b &'a [u8]>,
    ) -> Option<Self>
    where
        'a: 'b,
    {
        let from = indent(old.find(|line| has_text(line))?);
        let to = indent(new.find(|line| has_text(line))?);
        let same = from.iter().rev().zip(to.iter().rev()).take_while(|(one, other)| one == other).count();
        (from != to).then(|| Self { from: &from[..from.len() - same], to: &to[..to.len() - same] })
    }
}

pub fn differ_only_in_indent(was: &[&[u8]], is: &[&[u8]]) -> bool {
    was.iter().map(|line| line.trim_ascii_start()).eq(is.iter().map(|line| line.trim_ascii_start()))
}

fn has_text(line: &[u8]) -> bool {
    !line.trim_ascii_start().is_empty()
}

fn indent(line: &[u8]) -> &[u8] {
    &line[..line.len() - line.trim_ascii_start().len()]
}
