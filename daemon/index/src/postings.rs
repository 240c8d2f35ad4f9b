//! The inverted index: for each term, the passages that have it, and how often.
//!
//! New entries wait in a list, and are then packed into a segment that never changes. Segments of similar size are
//! merged, so there are few of them. Passages are added in ascending order, so each segment has later passages than the
//! segment before it.

use crate::terms::Term;

/// The terms are spread over this many shards. Merges are thereby small, and leave little unused memory behind.
const SHARDS: usize = 32;
const PENDING_LIMIT: usize = 2048;
/// A count below this number is stored in the low bits of the distance to the previous passage.
const SMALL_COUNTS: u32 = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Posting {
    pub passage: u32,
    pub count: u32,
}

#[derive(Default)]
pub struct Postings([Shard; SHARDS]);

#[derive(Default)]
struct Shard {
    segments: Vec<Segment>,
    pending: Vec<(Term, Posting)>,
}

#[derive(Default)]
struct Segment {
    /// In ascending order.
    terms: Vec<Term>,
    /// Where each term's postings end in `bytes`.
    ends: Vec<u32>,
    bytes: Vec<u8>,
}

impl Postings {
    /// `visit` finds the posting once `flush` has been called.
    pub fn add(&mut self, term: Term, posting: Posting) {
        let shard = &mut self.0[term.bucket(SHARDS)];
        shard.pending.push((term, posting));
        if shard.pending.len() == PENDING_LIMIT {
            shard.flush();
        }
    }

    pub fn flush(&mut self) {
        for shard in self.0.iter_mut().filter(|shard| shard.pending.capacity() > 0) {
            shard.flush();
            shard.pending = Vec::new();
        }
    }

    /// Passes the term's postings to `visitor`, in the order of the passages.
    pub fn visit(&self, term: Term, mut visitor: impl FnMut(Posting)) {
        self.segments_with(term).for_each(|(segment, index)| segment.postings(index).for_each(&mut visitor));
    }

    /// The bytes that the term's postings take. Reading them takes time in proportion.
    pub fn size(&self, term: Term) -> usize {
        self.segments_with(term).map(|(segment, index)| segment.packed(index).len()).sum()
    }

    /// Gives each passage a new number, or drops it. The passages must keep their order.
    pub fn renumber(&mut self, new_number: impl Fn(u32) -> Option<u32>) {
        self.flush();
        for segment in self.0.iter_mut().flat_map(|shard| &mut shard.segments) {
            *segment = Segment::merge(segment, &Segment::default(), &new_number);
        }
    }

    /// Each segment that has the term, with the term's position in it.
    fn segments_with(&self, term: Term) -> impl Iterator<Item = (&Segment, usize)> {
        let segments = self.0[term.bucket(SHARDS)].segments.iter();
        segments.filter_map(move |segment| Some((segment, segment.terms.binary_search(&term).ok()?)))
    }
}

impl Shard {
    fn flush(&mut self) {
        self.pending.sort_unstable_by_key(|(term, posting)| (*term, posting.passage));
        let mut segment = Segment::default();
        for entries in self.pending.chunk_by(|a, b| a.0 == b.0) {
            segment.push(entries[0].0, entries.iter().map(|(_, posting)| *posting));
        }
        self.pending.clear();
        while let Some(earlier) = self.segments.pop_if(|earlier| earlier.bytes.len() <= 2 * segment.bytes.len()) {
            segment = Segment::merge(&earlier, &segment, Some);
        }
        self.segments.push(segment);
    }
}

impl Segment {
    fn push(&mut self, term: Term, postings: impl Iterator<Item = Posting>) {
        let start = self.bytes.len();
        let mut previous = 0;
        postings.for_each(|Posting { passage, count }| {
            let small_count = if count < SMALL_COUNTS { count } else { 0 };
            write_number(&mut self.bytes, (passage - previous) * SMALL_COUNTS + small_count);
            if small_count == 0 {
                write_number(&mut self.bytes, count);
            }
            previous = passage;
        });
        if self.bytes.len() > start {
            self.terms.push(term);
            self.ends.push(self.bytes.len() as u32);
        }
    }

    fn packed(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start as usize..self.ends[index] as usize]
    }

    fn postings(&self, index: usize) -> impl Iterator<Item = Posting> {
        let mut bytes = self.packed(index).iter();
        let mut passage = 0;
        std::iter::from_fn(move || {
            let number = read_number(&mut bytes)?;
            passage += number / SMALL_COUNTS;
            let count = match number % SMALL_COUNTS {
                0 => read_number(&mut bytes)?,
                small => small,
            };
            Some(Posting { passage, count })
        })
    }

    fn merge(earlier: &Self, later: &Self, new_number: impl Fn(u32) -> Option<u32>) -> Self {
        let term_count = earlier.terms.len() + later.terms.len();
        let mut merged = Self {
            terms: Vec::with_capacity(term_count),
            ends: Vec::with_capacity(term_count),
            bytes: Vec::with_capacity(earlier.bytes.len() + later.bytes.len()),
        };
        let mut sides = [(earlier, 0), (later, 0)];
        while let Some(&term) = sides.iter().filter_map(|(segment, next)| segment.terms.get(*next)).min() {
            let lists = sides.iter_mut().filter(|(segment, next)| segment.terms.get(*next) == Some(&term));
            let postings = lists.flat_map(|(segment, next)| {
                *next += 1;
                segment.postings(*next - 1)
            });
            merged.push(term, postings.filter_map(|it| Some(Posting { passage: new_number(it.passage)?, ..it })));
        }
        merged.terms.shrink_to_fit();
        merged.ends.shrink_to_fit();
        merged.bytes.shrink_to_fit();
        merged
    }
}

/// Writes seven bits in each byte. The high bit says that more bytes follow.
fn write_number(bytes: &mut Vec<u8>, mut number: u32) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn read_number(bytes: &mut std::slice::Iter<'_, u8>) -> Option<u32> {
    let mut number = 0;
    let mut shift = 0;
    loop {
        let byte = *bytes.next()?;
        number |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}
