//! Masks a text that arrives in chunks. The end of a chunk is held back only if it could be the start of a secret.

use crate::classify::is_word_start;
use crate::filter::Filter;
use crate::{formats, named_values, private_key};

/// How far from the end a known value with spaces in it may start.
const LONGEST_PHRASE: usize = 256;

#[derive(Default)]
pub struct StreamMasker {
    held: String,
    /// This many bytes at the start of `held` have been passed on. They are kept because they may start a name such as
    /// `apiKey`.
    passed_on: usize,
}

impl StreamMasker {
    /// Returns the masked text that can be passed on now.
    pub fn push(&mut self, filter: &Filter, chunk: &str) -> String {
        self.held.push_str(chunk);
        let start = self.start_of_possible_secret(filter).max(self.passed_on);
        let end = if self.held.len() - start > private_key::LONGEST_KEY { self.held.len() } else { start };
        self.pass_on(filter, end)
    }

    /// Returns the masked text that is still held back.
    pub fn finish(&mut self, filter: &Filter) -> String {
        let end = self.held.len();
        std::mem::take(self).pass_on(filter, end)
    }

    fn pass_on(&mut self, filter: &Filter, end: usize) -> String {
        let ready = &self.held[..end];
        let (earlier, new) = ready.split_at(self.passed_on);
        let masked = filter.mask(ready).strip_prefix(earlier).map_or_else(|| filter.mask(new).into_owned(), Into::into);
        self.passed_on = named_values::name_length(ready.as_bytes().iter().rev());
        self.held.drain(..end - self.passed_on);
        masked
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
        let mut start = [of_known, of_format, named_values::unfinished(text), private_key::unfinished(text)]
            .into_iter()
            .flatten()
            .min();
        // The cut must not fall inside a secret that is complete already, or between a secret and its name or marker.
        if let Some(at) = &mut start
            && filter.find(text).iter().any(|found| found.range.end > word_start(*at) || text[..*at].contains("-----"))
        {
            *at = 0;
        }
        start.map_or(text.len(), word_start)
    }
}
