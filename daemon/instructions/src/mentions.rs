//! The one parser of `@path` and `/name` in text. Prompts, rule files and MCP resources all use it.

use vantage_protocol::LineRange;

/// The punctuation that may come before a mention, and after it.
const OPENERS: &str = "([{\"'\u{feff}";
const CLOSERS: &str = ".,;:!?)]}\"'";
const MENTION_BYTES: usize = 4096;
const WORDS_IN_A_PATH: usize = 8;
const CLOSERS_AFTER_A_PATH: usize = 3;

/// A word that starts with a sign, such as `@`.
#[derive(Debug, Clone, Copy)]
pub struct Mention<'a> {
    /// The text after the sign, up to the next backtick or the end of the line.
    rest: &'a str,
    /// Whether the mention is between backticks or in a fenced block.
    pub is_in_code: bool,
}

/// Finds each `sign` that starts a word.
pub fn find(text: &str, sign: char) -> impl Iterator<Item = Mention<'_>> {
    spans(text).flat_map(move |(span, is_in_code)| {
        span.match_indices(sign).filter_map(move |(at, found)| {
            let starts_word = span[..at].chars().next_back().is_none_or(|c| c.is_whitespace() || OPENERS.contains(c));
            let rest = &span[at + found.len()..span.floor_char_boundary(at + MENTION_BYTES)];
            (starts_word && rest.starts_with(|c: char| !c.is_whitespace())).then_some(Mention { rest, is_in_code })
        })
    })
}

/// Finds each `@` mention that is outside code.
pub fn in_prose(text: &str) -> impl Iterator<Item = Mention<'_>> {
    find(text, '@').filter(|mention| !mention.is_in_code)
}

impl<'a> Mention<'a> {
    /// Returns the first word, without the punctuation after it.
    pub fn word(self) -> &'a str {
        self.rest.split_whitespace().next().unwrap_or_default().trim_end_matches(|c| CLOSERS.contains(c))
    }

    /// Returns the paths that the mention may mean, longest first. Nothing marks the end of a path that contains
    /// spaces.
    pub fn paths(self) -> impl Iterator<Item = &'a str> {
        let word_ends = self.rest.match_indices(char::is_whitespace).map(|(at, _)| at).chain([self.rest.len()]);
        let word_ends: Vec<_> = word_ends.take(WORDS_IN_A_PATH).collect();
        let paths = word_ends.into_iter().rev().flat_map(move |end| {
            std::iter::successors(Some(&self.rest[..end]), |path| path.strip_suffix(|c| CLOSERS.contains(c)))
                .take(CLOSERS_AFTER_A_PATH + 1)
        });
        paths.filter(|path| !path.trim_matches('.').is_empty())
    }

    /// Reads the ` line 3` or ` lines 3-7` that follows `path`, which is one of [`Self::paths`].
    ///
    /// Returns the mention's text without its sign, and the lines if it names any.
    pub fn with_lines(self, path: &'a str) -> (&'a str, Option<LineRange>) {
        let after_path = &self.rest[path.len()..];
        let numbers = after_path.strip_prefix(" lines ").or_else(|| after_path.strip_prefix(" line "));
        let Some((start, after_start)) = numbers.and_then(leading_number) else { return (path, None) };
        let (end, after_end) = after_start.strip_prefix('-').and_then(leading_number).unwrap_or((start, after_start));
        (&self.rest[..self.rest.len() - after_end.len()], Some(LineRange { start, end }))
    }
}

fn leading_number(text: &str) -> Option<(usize, &str)> {
    let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
    Some((text[..text.len() - rest.len()].parse().ok()?, rest))
}

/// Splits Markdown at its line ends and backticks, and says of each piece whether it is code.
fn spans(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut open_fence = None;
    text.lines().flat_map(move |line| {
        let was_in_fence = open_fence.is_some();
        open_fence = match (open_fence, fence_of(line)) {
            (None, fence) => fence,
            (Some(open), Some(fence)) if fence.starts_with(open) => None,
            (open, _) => open,
        };
        if was_in_fence || open_fence.is_some() { vec![(line, true)] } else { inline_spans(line) }
    })
}

/// Returns the run of backticks or tildes with which the line opens or closes a fenced block.
fn fence_of(line: &str) -> Option<&str> {
    let line = line.trim_start_matches('\u{feff}').trim_start();
    let mark = line.chars().next().filter(|c| "`~".contains(*c))?;
    let rest = line.trim_start_matches(mark);
    let fence = &line[..line.len() - rest.len()];
    (fence.len() >= 3 && !rest.contains('`')).then_some(fence)
}

fn inline_spans(mut line: &str) -> Vec<(&str, bool)> {
    let mut spans = Vec::new();
    while let Some((prose, after_opening)) = line.split_once('`') {
        spans.push((prose, false));
        line = after_opening.trim_start_matches('`');
        // A backtick that is never closed starts no code.
        if let Some((code, after_closing)) = line.split_once('`') {
            spans.push((code, true));
            line = after_closing.trim_start_matches('`');
        }
    }
    spans.push((line, false));
    spans
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn words_in_prose(text: &str) -> Vec<&str> {
        in_prose(text).map(Mention::word).collect()
    }

    #[test]
    fn a_mention_starts_a_word_outside_code() {
        for (text, expected) in [
            ("\u{feff}@a, (@b) \"@c\"\r\n@d\r\n", &["a", "b", "c", "d"][..]),
            ("me@a @ b @", &[]),
            ("`@a` ``@b`` @c", &["c"]),
            ("```@a``` @b\n@c", &["b", "c"]),
            ("one ` and @a", &["a"]),
            ("````\n```\n@a\n````\n@b", &["b"]),
        ] {
            assert_eq!(words_in_prose(text), expected, "{text:?}");
        }
    }

    #[test]
    fn lines_may_follow_a_path() {
        for (text, written, lines) in [
            ("@a line 3.", "a line 3", Some((3, 3))),
            ("@a lines 3-7, and", "a lines 3-7", Some((3, 7))),
            ("@a lines 3-", "a lines 3", Some((3, 3))),
            ("@a lines up", "a", None),
            ("@a, line 3", "a", None),
        ] {
            let lines = lines.map(|(start, end)| LineRange { start, end });
            assert_eq!(in_prose(text).next().unwrap().with_lines("a"), (written, lines), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn each_path_of_a_mention_follows_a_sign_in_the_text(text in "([@/a.()` 漢\n]| lines 1-2){0,40}") {
            for mention in find(&text, '@') {
                for path in mention.paths() {
                    let written = format!("@{}", mention.with_lines(path).0);
                    prop_assert!(text.contains(&written) && written[1..].starts_with(path) && !path.contains('\n'));
                }
            }
        }

        #[test]
        fn code_holds_no_mention_in_prose(noise in "[a@.,( 漢\n]{0,20}", fence in "```|~~~") {
            let text = format!("{fence}\n@fenced\n{fence}\n{noise} `@spanned` (@real.md).\n{noise}");
            let words = words_in_prose(&text);
            prop_assert!(words.contains(&"real.md") && !words.contains(&"fenced") && !words.contains(&"spanned"));
        }
    }
}
