//! Masks a text that arrives in chunks. The end of a chunk is held back only if it could be the start of a secret.

use crate::classify::is_word_start;
use crate::filter::Filter;
use crate::{formats, private_key};

/// How far from the end a known value with spaces in it may start.
const LONGEST_PHRASE: usize = 256;

#[derive(Default)]
pub struct StreamMasker {
    held: String,
}

impl StreamMasker {
    /// Returns the masked text that can be passed on now.
    pub fn push(&mut self, filter: &Filter, chunk: &str) -> String {
        self.held.push_str(chunk);
        let start = self.start_of_possible_secret(filter);
        let rest = if self.held.len() - start > private_key::LONGEST_KEY { self.held.len() } else { start };
        let rest = self.held.split_off(rest);
        let ready = std::mem::replace(&mut self.held, rest);
        filter.mask(&ready).into_owned()
    }

    /// Returns the masked text that is still held back.
    pub fn finish(&mut self, filter: &Filter) -> String {
        filter.mask(&std::mem::take(&mut self.held)).into_owned()
    }

    fn start_of_possible_secret(&self, filter: &Filter) -> usize {
        let text = &self.held;
        let word_start = |at: usize| text[..at].trim_end_matches(|c: char| c.is_ascii_graphic()).len();
        let last_word = word_start(text.len());
        let known = filter.known();
        let earliest =
            last_word.saturating_sub(LONGEST_PHRASE).max(text.len().saturating_sub(private_key::LONGEST_KEY));
        let mut starts = (earliest..text.len()).filter(|at| text.is_char_boundary(*at));
        let of_known = starts.find(|at| {
            (is_word_start(text.as_bytes(), *at) || text.len() - at >= 4) && known.could_continue(&text[*at..])
        });
        let word = &text[last_word..];
        let of_format = (formats::could_continue(word) || word.contains("-----")).then_some(last_word);
        let mut start = [of_known, of_format, private_key::unfinished(text)].into_iter().flatten().min();
        // The cut must not fall inside a secret that is complete already, or between a secret and its name or marker.
        if let Some(at) = &mut start
            && filter.find(text).iter().any(|found| found.range.end > word_start(*at) || text[..*at].contains("-----"))
        {
            *at = 0;
        }
        start.map_or(text.len(), word_start)
    }
}
