//! Separates reasoning that a model writes into its text, as in `<think>…</think>`, from the answer.
//!
//! An opening tag counts only at the start of the text. Some chat templates put the opening tag into the prompt, so a
//! closing tag counts alone too, unless it looks like part of a sentence or of code.

use memchr::memchr_iter;

const TAGS: &[(&str, &str)] = &[
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
];
const LONE_CLOSING_TAGS: &[&str] = &["</think>", "</thinking>", "</seed:think>", "</mm:think>"];
/// Judging a closing tag reads all text before it. A text with more such tags than this is about the tags.
const MAX_MENTIONS: usize = 16;

/// Receives the separated text.
pub(super) trait Sink {
    fn text(&mut self, text: &str);
    fn reasoning(&mut self, text: &str);
    /// Removes everything that the sink was given.
    fn retract(&mut self);
}

#[derive(Default)]
pub(super) struct ThinkTags {
    state: State,
    /// The text so far. Nothing is added in the state `Answer`.
    all: String,
    /// How much of `all` has been passed on or skipped.
    passed: usize,
    /// How much of `all` is known not to start the tag that the current state waits for.
    searched: usize,
    /// The model has reasoned, in tags or in the format's own field. A later lone closing tag is then ordinary text.
    has_reasoned: bool,
    /// A closing tag came before the current position, so the blank lines after it are dropped.
    after_tag: bool,
    mentions: usize,
}

#[derive(Default, Clone, Copy)]
enum State {
    /// Nothing but white space, and perhaps the start of a tag, has arrived.
    #[default]
    Start,
    /// Inside the tags. The reasoning starts at this offset.
    Inside {
        closing: &'static str,
        start: usize,
    },
    /// The text is passed on, but a lone closing tag may still turn it into reasoning.
    Unsure,
    Answer,
}

impl ThinkTags {
    pub fn push(&mut self, text: &str, sink: &mut impl Sink) {
        if matches!(self.state, State::Answer) {
            return sink.text(text);
        }
        self.all.push_str(text);
        self.advance(false, sink);
    }

    /// Notes that reasoning has arrived in the format's own field.
    pub fn saw_reasoning(&mut self) {
        self.has_reasoned = true;
    }

    /// Passes on the text that was held back, because a block of text has ended.
    pub fn flush(&mut self, sink: &mut impl Sink) {
        self.advance(true, sink);
    }

    /// Says whether the text ended inside an opening tag that reads as a word, as in "<think> is a tag".
    pub fn opened_with_mention(&self) -> bool {
        let State::Inside { start, .. } = self.state else { return false };
        let mut after = self.all[start..].chars();
        !self.after_tag && after.next() == Some(' ') && after.next().is_some_and(char::is_lowercase)
    }

    /// Turns everything back into text.
    pub fn undo(&mut self, sink: &mut impl Sink) {
        sink.retract();
        sink.text(&self.all);
        self.state = State::Answer;
    }

    fn advance(&mut self, at_end: bool, sink: &mut impl Sink) {
        while let Some(next) = match self.state {
            State::Start => self.read_start(at_end, sink),
            State::Inside { closing, start } => self.read_inside(closing, start, at_end, sink),
            State::Unsure => self.read_unsure(at_end, sink),
            State::Answer => None,
        } {
            self.state = next;
        }
    }

    fn read_start(&mut self, at_end: bool, sink: &mut impl Sink) -> Option<State> {
        let rest = self.all[self.searched..].trim_start();
        self.searched = self.all.len() - rest.len();
        if let Some(&(opening, closing)) = TAGS.iter().find(|(opening, _)| rest.starts_with(opening)) {
            self.skip_to(self.searched + opening.len());
            return Some(State::Inside { closing, start: self.passed });
        }
        if let Some(closing) = LONE_CLOSING_TAGS.iter().find(|closing| rest.starts_with(**closing)) {
            return Some(self.close_at(self.searched + closing.len()));
        }
        let mut tags = TAGS.iter().map(|(opening, _)| opening).chain(LONE_CLOSING_TAGS);
        if !at_end && tags.any(|tag| tag.starts_with(rest)) {
            return None;
        }
        let is_blank = rest.is_empty();
        if self.after_tag {
            // The first line of the answer keeps its indentation.
            let blank = &self.all[self.passed..self.searched];
            self.passed += blank.rfind('\n').map_or(blank.len(), |at| at + 1);
        }
        sink.text(&self.all[self.passed..]);
        self.passed = self.all.len();
        match self.has_reasoned {
            _ if is_blank => None,
            true => Some(State::Answer),
            false => Some(State::Unsure),
        }
    }

    fn read_inside(&mut self, closing: &str, start: usize, at_end: bool, sink: &mut impl Sink) -> Option<State> {
        let mut found = self.all[self.searched..].match_indices(closing).map(|(at, _)| self.searched + at);
        let found = found.find(|&at| !ends_in_quotation(&self.all[start..at]));
        let partial = (1..closing.len()).rev().find(|&n| closing.get(..n).is_some_and(|part| self.all.ends_with(part)));
        let held = partial.filter(|_| !at_end).unwrap_or(0);
        let end = found.unwrap_or(self.all.len() - held).max(self.searched);
        // White space is passed on only when more reasoning follows it.
        let new = self.all[self.searched..end].trim_end();
        if !new.is_empty() {
            let text = &self.all[self.passed..self.searched + new.len()];
            sink.reasoning(if self.passed == start { text.trim_start() } else { text });
            self.passed = self.searched + new.len();
        }
        self.searched = end;
        Some(self.close_at(found? + closing.len()))
    }

    fn read_unsure(&mut self, at_end: bool, sink: &mut impl Sink) -> Option<State> {
        let from = std::mem::replace(&mut self.searched, self.all.len());
        let mut closed = None;
        for at in memchr_iter(b'<', &self.all.as_bytes()[from..]).map(|at| from + at) {
            let rest = &self.all[at..];
            // The character after a tag helps to judge it.
            if !at_end && LONE_CLOSING_TAGS.iter().any(|tag| tag.starts_with(rest)) {
                self.searched = at;
                break;
            }
            let Some(tag) = LONE_CLOSING_TAGS.iter().find(|tag| rest.starts_with(**tag)) else { continue };
            self.mentions += 1;
            if self.mentions <= MAX_MENTIONS && ends_reasoning(&self.all[..at], tag, &rest[tag.len()..]) {
                closed = Some((at, at + tag.len()));
                break;
            }
        }
        if let Some((start, end)) = closed.filter(|_| !self.has_reasoned) {
            sink.retract();
            sink.reasoning(self.all[..start].trim());
            return Some(self.close_at(end));
        }
        sink.text(&self.all[self.passed..]);
        self.passed = self.all.len();
        self.has_reasoned.then_some(State::Answer)
    }

    fn close_at(&mut self, offset: usize) -> State {
        self.skip_to(offset);
        self.has_reasoned = true;
        self.after_tag = true;
        State::Start
    }

    fn skip_to(&mut self, offset: usize) {
        self.passed = offset;
        self.searched = offset;
    }
}

/// Says whether a tag that follows `text` is quoted, as in `` `</think>` ``. The end of a code fence is no quotation.
fn ends_in_quotation(text: &str) -> bool {
    [" `", "\n`", "(`", " \"", "(\"", " '", "('"].iter().any(|opening| text.ends_with(opening))
}

/// Judges a closing tag that has no opening tag at the start of the text.
fn ends_reasoning(before: &str, tag: &str, after: &str) -> bool {
    let has_opening = before.match_indices(&tag.replace('/', "")).any(|(at, _)| !ends_in_quotation(&before[..at]));
    let fences = before.lines().map(str::trim_start).filter(|line| line.starts_with("```") || line.starts_with("~~~"));
    if has_opening || fences.count() % 2 == 1 || after.starts_with(['"', '\'', ')', ']', ',', ';', '.', '/', '|']) {
        return false;
    }
    let line = before.rsplit('\n').next().unwrap_or_default();
    let words = line.trim();
    if words.is_empty() || words == "```" {
        return true;
    }
    let is_quoted = ['`', '"'].iter().any(|&quote| line.matches(quote).count() % 2 == 1);
    let ends_sentence = words.ends_with(['.', '!', '?', '。', '！', '？']);
    let touches_word = line.ends_with(|c: char| c.is_alphanumeric() || ")`".contains(c));
    !is_quoted && (ends_sentence || touches_word)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The reasoning and the text.
    impl Sink for (String, String) {
        fn text(&mut self, text: &str) {
            self.1.push_str(text);
        }

        fn reasoning(&mut self, text: &str) {
            self.0.push_str(text);
        }

        fn retract(&mut self) {
            *self = Self::default();
        }
    }

    fn separate(text: &str, delta_size: usize) -> (String, String) {
        let mut sink = <(String, String)>::default();
        let mut tags = ThinkTags::default();
        for delta in text.chars().collect::<Vec<_>>().chunks(delta_size) {
            tags.push(&String::from_iter(delta), &mut sink);
        }
        tags.flush(&mut sink);
        if tags.opened_with_mention() {
            tags.undo(&mut sink);
        }
        sink
    }

    fn check(text: &str, reasoning: &str, answer: &str) {
        for size in [1, 2, 3, 7, usize::MAX] {
            assert_eq!(separate(text, size), (reasoning.into(), answer.into()), "{text:?} in deltas of {size}");
        }
    }

    #[test]
    fn reasoning_is_separated() {
        check("<think>\nHm.\n\nSo.\n</think>\n\n    code\n", "Hm.\n\nSo.", "    code\n");
        check("\n<thinking>a < b</thinking> Yes", "a < b", "Yes");
        check("◁think▷Hm◁/think▷Yes", "Hm", "Yes");
        check("<think></think><think>Hm</think>Yes", "Hm", "Yes");
        check("<think>It ends in `</think>`.</think>Use </think>\n", "It ends in `</think>`.", "Use </think>\n");
        check("<think>\nNever closed </thi", "Never closed </thi", "");
        check("</think>\n\nYes", "", "Yes");
        check("Draft:\n```\nx\n```\n</think>\n\nYes", "Draft:\n```\nx\n```", "Yes");
        check("Let me see.</think>```\nx\n```", "Let me see.", "```\nx\n```");
        check("hm</think>", "hm", "");
    }

    #[test]
    fn a_mention_of_a_tag_stays_text() {
        for text in [
            "Models write `<think>` and `</think>`.",
            "It ends with </think> and then answers.",
            "It ends with </think>\nand then answers.",
            "```\n</think>\n```",
            "text.split(\"</think>\")[-1]",
            "end = 'x</think>'",
            "Like this:\n<think>\nHm\n</think>\nYes",
            "`<think>` opens it",
            "<think> is a tag.",
            "<thing>",
            "<thi",
            " \n",
        ] {
            check(text, "", text);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Default::default() })]

        #[test]
        fn the_result_does_not_depend_on_the_deltas(text in "(<think>|</think>|◁think▷|◁/|</|```|[\n `\".a漢<]){0,12}", size in 1..6usize) {
            prop_assert_eq!(separate(&text, size), separate(&text, usize::MAX));
        }
    }
}
