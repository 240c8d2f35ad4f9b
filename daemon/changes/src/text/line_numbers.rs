//! Removes line numbers that a model copied from a listing into the text of an edit.
//!
//! Some files really start their lines with numbers, so the form of a line is not enough. The evidence is the file
//! itself: whether it has such lines, and whether the numbered lines are its own lines once the numbers are gone.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::Path;

/// The text seems to have copied line numbers, but it is not certain what it should be without them.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error(
    "the new text has line numbers copied from a listing, as in `{example}`. They are not part of the file. \
     Send the text without them"
)]
pub struct CopiedLineNumbers {
    pub example: String,
}

/// Returns `old` and `new` without copied line numbers, for an edit that replaces `old` with `new`.
///
/// `file` is the current text of the file at `path`, and is empty for a new file. To check text that replaces a whole
/// file, pass `file` as `old` too. To check an insertion, pass an empty `old`.
pub fn strip_line_numbers<'a>(
    path: &Path,
    file: &str,
    old: &'a str,
    new: &'a str,
) -> Result<(Cow<'a, str>, Cow<'a, str>), CopiedLineNumbers> {
    let old_listing = Listing::parse(old).filter(|_| !file.contains(old));
    let new_listing = Listing::parse(new);
    if old_listing.is_none() && new_listing.is_none() {
        return Ok((old.into(), new.into()));
    }
    let file = File::new(path, file);
    if let Some(old_listing) = old_listing.filter(|listing| listing.is_quote_of(&file)) {
        let has_space = old_listing.has_space_after_separator(&file);
        let new = match Listing::with_separator(new, old_listing.separator) {
            None => new.into(),
            // The file's own lines start with numbers, so one number in the new text could be either kind.
            Some(listing) if file.uses(listing.separator) && !listing.is_numbered_twice() => {
                return Err(listing.error());
            }
            Some(listing) => listing.strip(has_space).into(),
        };
        return Ok((old_listing.strip(has_space).into(), new));
    }
    match new_listing {
        Some(listing) => Ok((old.into(), listing.strip_if_copied(&file, old)?.map_or(new.into(), Cow::Owned))),
        None => Ok((old.into(), new.into())),
    }
}

/// Code hardly ever has these separators after a number at the start of a line.
const LISTING_SEPARATORS: [char; 3] = ['\t', '→', '│'];
/// Code has these too, as in `1: "one",` and `1 | 2 => small`.
const AMBIGUOUS_SEPARATORS: [char; 2] = [':', '|'];

const SOURCE_EXTENSIONS: &str = "bash c cc cjs clj cpp cs css cxx dart el erl ex exs fish go gradle h hpp hs html java jl \
                                 js json jsx kt lua m mjs ml nim nix php pl proto ps1 py pyi r rb rs scala scss sh sql \
                                 svelte swift tf toml ts tsx vim vue xml zig zsh";
const TABLE_EXTENSIONS: &str = "csv dat psv tab tsv";
const EXAMPLE_CHARS: usize = 60;

struct File<'a> {
    text: &'a str,
    lines: Vec<&'a str>,
    trimmed_lines: HashSet<&'a str>,
    is_source: bool,
    is_table: bool,
}

impl<'a> File<'a> {
    fn new(path: &Path, text: &'a str) -> Self {
        let extension = path.extension().unwrap_or_default();
        let is_one_of = |list: &str| list.split_ascii_whitespace().any(|listed| extension.eq_ignore_ascii_case(listed));
        let lines: Vec<&str> = text.trim_start_matches('\u{feff}').lines().collect();
        let trimmed_lines = lines.iter().map(|line| line.trim()).filter(|line| !line.is_empty()).collect();
        Self {
            text,
            lines,
            trimmed_lines,
            is_source: is_one_of(SOURCE_EXTENSIONS),
            is_table: is_one_of(TABLE_EXTENSIONS),
        }
    }

    fn has_line(&self, line: &str) -> bool {
        self.trimmed_lines.contains(line.trim())
    }

    /// The file's line with this number, if it has the same text apart from spacing at its ends.
    fn line_like(&self, line: &NumberedLine<'_>) -> Option<&'a str> {
        let own = *self.lines.get(line.number.checked_sub(1)?)?;
        (!own.trim().is_empty() && own.trim() == line.content.trim()).then_some(own)
    }

    /// Whether any line of the file starts with a number and this separator.
    fn uses(&self, separator: char) -> bool {
        self.lines.iter().any(|line| NumberedLine::parse(line, separator).is_some())
    }
}

struct NumberedLine<'a> {
    whole: &'a str,
    number: usize,
    /// What follows the separator, with the line ending.
    content: &'a str,
}

impl<'a> NumberedLine<'a> {
    /// Reads `12`, `  12`, `>12` or `L12`, and then the separator.
    fn parse(whole: &'a str, separator: char) -> Option<Self> {
        let start = whole.trim_start_matches(['\u{feff}', ' ', '>']);
        let start = start.strip_prefix('L').unwrap_or(start);
        let rest = start.trim_start_matches(|c: char| c.is_ascii_digit());
        let number = start[..start.len() - rest.len()].parse().ok()?;
        let rest = if matches!(separator, '|' | '│') { rest.trim_start_matches(' ') } else { rest };
        // An empty line often loses the tab after its number.
        let is_empty_line = separator == '\t' && rest.trim_end_matches(['\r', '\n']).is_empty();
        let content = if is_empty_line { rest } else { rest.strip_prefix(separator)? };
        Some(Self { whole, number, content })
    }
}

/// A text in which some lines start with a number and one separator.
struct Listing<'a> {
    text: &'a str,
    separator: char,
    numbered: Vec<NumberedLine<'a>>,
    /// How many lines have text but no number.
    unnumbered: usize,
}

impl<'a> Listing<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let separators = LISTING_SEPARATORS.into_iter().chain(AMBIGUOUS_SEPARATORS);
        separators.filter_map(|separator| Self::with_separator(text, separator)).min_by_key(|found| found.unnumbered)
    }

    fn with_separator(text: &'a str, separator: char) -> Option<Self> {
        let lines = || text.split_inclusive('\n').filter(|line| !line.trim().is_empty());
        let numbered: Vec<_> = lines().filter_map(|line| NumberedLine::parse(line, separator)).collect();
        let has_separator = numbered.iter().any(|line| line.whole.contains(separator));
        has_separator.then(|| Self { text, separator, unnumbered: lines().count() - numbered.len(), numbered })
    }

    /// Whether this old text is lines of the file with numbers added.
    fn is_quote_of(&self, file: &File<'_>) -> bool {
        let with_numbers = self.numbered.iter().filter(|line| file.has_line(line.whole)).count();
        let without_numbers = self.numbered.iter().filter(|line| file.has_line(line.content)).count();
        let cannot_be_content = LISTING_SEPARATORS.contains(&self.separator) && !file.uses(self.separator);
        self.numbered.len() >= self.unnumbered && (without_numbers > with_numbers || cannot_be_content)
    }

    /// Judges new text whose old text has no copied numbers. Returns `None` if the numbers are content.
    fn strip_if_copied(&self, file: &File<'_>, old: &str) -> Result<Option<String>, CopiedLineNumbers> {
        let stripped = self.strip(self.has_space_after_separator(file));
        let is_ambiguous = AMBIGUOUS_SEPARATORS.contains(&self.separator);
        let is_whole_file = old.len() == file.text.len();
        let is_complete = self.unnumbered == 0;
        let is_consecutive = self.numbered.windows(2).all(|pair| pair[0].number.checked_add(1) == Some(pair[1].number));
        let copied_lines =
            self.numbered.iter().filter(|line| file.line_like(line).is_some() && !file.has_line(line.whole)).count();

        if !old.is_empty() && stripped.split_whitespace().eq(old.split_whitespace()) && !file.uses(self.separator) {
            // The numbers are the only change, so the user may have asked for them.
            return if is_ambiguous || file.is_table { Ok(None) } else { Err(self.error()) };
        }
        if copied_lines > 0 && is_complete {
            let may_be_new_column = file.is_table && !file.uses(self.separator);
            return if may_be_new_column { Err(self.error()) } else { Ok(Some(stripped)) };
        }
        if copied_lines > 1 && !file.is_table {
            return Err(self.error());
        }
        if file.is_table || file.uses(self.separator) || self.numbered.len() < self.unnumbered {
            return Ok(None);
        }
        if file.is_source && is_complete && is_consecutive && (!is_ambiguous || is_whole_file) {
            return Ok(Some(stripped));
        }
        let first_old_line = file.text.find(old).map(|offset| file.text[..offset].matches('\n').count() + 1);
        let starts_at_old_text = !is_whole_file && !old.is_empty() && first_old_line == Some(self.numbered[0].number);
        let is_suspect = match is_ambiguous {
            true => is_consecutive && file.is_source && self.has_empty_line(),
            false if is_consecutive => file.is_source || starts_at_old_text || self.has_layout_of_a_document(),
            false => file.is_source && is_complete,
        };
        if is_suspect { Err(self.error()) } else { Ok(None) }
    }

    fn has_empty_line(&self) -> bool {
        self.numbered.iter().any(|line| line.content.trim().is_empty())
    }

    /// Rows of data have no empty or indented lines among them, unless they have further columns.
    fn has_layout_of_a_document(&self) -> bool {
        let has_columns = self.numbered[0].content.trim().contains(self.separator);
        let is_indented = |line: &NumberedLine<'_>| line.content.starts_with("  ") || line.content.starts_with('\t');
        !has_columns && (self.has_empty_line() || self.numbered.iter().any(is_indented))
    }

    fn is_numbered_twice(&self) -> bool {
        self.unnumbered == 0
            && self.numbered.iter().all(|line| NumberedLine::parse(line.content, self.separator).is_some())
    }

    /// Whether the listing has the form `12: text` rather than `12:text`.
    fn has_space_after_separator(&self, file: &File<'_>) -> bool {
        let known = self.numbered.iter().find_map(|line| Some((line.content, file.line_like(line)?)));
        let is_spaced = |line: &NumberedLine<'_>| line.content.starts_with(' ') || line.content.trim().is_empty();
        !matches!(self.separator, '\t' | '→')
            && self.numbered.iter().all(is_spaced)
            && known.is_none_or(|(listed, own)| listed.trim_end() != own.trim_end())
    }

    fn strip(&self, has_space: bool) -> String {
        let content = |line: &'a str| match NumberedLine::parse(line, self.separator) {
            Some(NumberedLine { content, .. }) if has_space => content.strip_prefix(' ').unwrap_or(content),
            Some(NumberedLine { content, .. }) => content,
            None => line,
        };
        self.text.split_inclusive('\n').map(content).collect()
    }

    fn error(&self) -> CopiedLineNumbers {
        CopiedLineNumbers { example: self.numbered[0].whole.trim().chars().take(EXAMPLE_CHARS).collect() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    const CODE: &str = "def f():\n    x = 1\n\n    return x\n";
    const TABLE: &str = "7\tAda\n8\tBob\n";

    fn strip(name: &str, file: &str, old: &str, new: &str) -> Option<(String, String)> {
        strip_line_numbers(Path::new(name), file, old, new).ok().map(|(old, new)| (old.into(), new.into()))
    }

    #[test]
    fn numbers_are_stripped_from_both_sides_of_an_edit() {
        for (old, new) in [
            ("2\t    x = 1\n3\t\n", "2\t    x = 2\n3\t\n"),
            ("2\t    x = 1\n3\n", "    x = 2\n\n"),
            ("     2\t    x = 1\n     3\t\n", "    x = 2\n     3\t\n"),
            (">2\t    x = 1\n 3\t\n", ">2\t    x = 2\n 3\t\n"),
            ("  2→    x = 1\n  3→\n", "  2→    x = 2\n  3→\n"),
            ("2:     x = 1\n3:\n", "2:     x = 2\n3:\n"),
            ("2:    x = 1\n3:\n", "2:    x = 2\n3:\n"),
            ("L2:     x = 1\nL3: \n", "L2:     x = 2\nL3: \n"),
            ("00002|     x = 1\n00003| \n", "00002|     x = 2\n00003| \n"),
            ("2 │     x = 1\n3 │\n", "2 │     x = 2\n3 │\n"),
            ("    x = 1\n\n", "2\t    x = 2\n3\t\n"),
        ] {
            assert_eq!(strip("a.py", CODE, old, new), Some(("    x = 1\n\n".into(), "    x = 2\n\n".into())), "{old}");
        }
        let stripped = strip("a.tsv", TABLE, "2\t8\tBob", "2\t8\tEve");
        assert_eq!(stripped, Some(("8\tBob".into(), "8\tEve".into())));
    }

    #[test]
    fn numbers_are_stripped_from_a_whole_file() {
        for (name, file, new, expected) in [
            ("a.txt", "one\ntwo\n", "1\tone\n2\tTWO\n", "one\nTWO\n"),
            ("a.txt", "\u{feff}one\r\ntwo\r\n", "1\tone\r\n2\tnew\r\n2\ttwo\r\n", "one\r\nnew\r\ntwo\r\n"),
            ("a.md", "one\ntwo\n", "1: one\n2: TWO\n", "one\nTWO\n"),
            ("new.PY", "", "1\timport os\n2\t\n3\tos.sync()\n", "import os\n\nos.sync()\n"),
            ("new.rs", "", "1 | fn f() {\n2 |     g()\n3 | }", "fn f() {\n    g()\n}"),
            ("a.tsv", TABLE, "1\t7\tAda\n2\t8\tEve\n", "7\tAda\n8\tEve\n"),
        ] {
            assert_eq!(strip(name, file, file, new).unwrap().1, expected, "{new}");
        }
    }

    #[test]
    fn doubtful_numbers_are_refused() {
        for (name, file, old, new) in [
            ("a.py", CODE, CODE, "1\tdef f():\n2\t    x = 1\n    y = 2\n3\t\n4\t    return x\n"),
            ("a.txt", "a\nb\nc\n", "a\nb\nc\n", "1\ta\n2\tb\n[Cut after line 2. For more, read with offset=3.]\n"),
            ("a.txt", "a\nb\n", "a\nb\n", "1\ta\n2\tb\n"),
            ("a.txt", "a\nb\n", "b", "2\tB"),
            ("Makefile", "", "", "1\tall:\n2\t\tcc a.c\n"),
            ("a.tsv", TABLE, "2\t8\tBob", "8\tEve"),
        ] {
            assert_eq!(strip(name, file, old, new), None, "{new}");
        }
    }

    #[test]
    fn numbers_that_are_content_stay() {
        for (name, file, old, new) in [
            ("new.tsv", "", "", "1\tAda\n2\t\n3\tBob\n"),
            ("new.txt", "", "", "1\tAda\n2\tBob\n"),
            ("new.conllu", "", "", "1\tThe\tDET\n2\tend\tNOUN\n"),
            ("new.yaml", "", "", "1: one\n2: two\n"),
            ("new.log", "", "", "10:15 up\n11:20 down\n"),
            ("new.f", "", "", "10\tCONTINUE\n20\tSTOP\n"),
            ("a.txt", TABLE, TABLE, "1\tAda\n2\tBob\n"),
            ("a.txt", TABLE, "8\tBob\n", "8\tBob\n9\tEve\n"),
            ("a.txt", TABLE, "8\tBob  \n", "8\tEve\n"),
            ("a.tsv", "Ada\nBob\n", "Ada\nBob\n", "1\tAda\n2\tBob\n"),
            ("a.tsv", "name\nAda\n", "name\nAda\n", "id\tname\n1\tAda\n"),
            ("a.py", "d = {\n    'a',\n    'b',\n}\n", "    'a',\n    'b',\n", "    2: 'a',\n    3: 'b',\n"),
            ("a.py", CODE, "    x = 1\n", "    1: 'a',\n    2: 'b',\n"),
            ("a.rs", "match n {\n}\n", "}", "    1 | 2 => a,\n    2 | 3 => b,\n}"),
            ("a.py", CODE, "1", "2"),
        ] {
            assert_eq!(strip(name, file, old, new), Some((old.into(), new.into())), "{new}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_listing_of_the_file_with_one_more_line_is_restored_exactly(
            rest in "((  |\t)?[a-zé(){}]{0,5}\n){0,8}",
            separator in select(&["\t", "→", ": ", ":", " | ", "|"][..]),
            width in 0..7usize,
        ) {
            let file = format!("first\n{rest}");
            let wanted = format!("{file}added\n");
            let listing: String = wanted.lines().zip(1..).map(|(line, n)| format!("{n:width$}{separator}{line}\n")).collect();
            prop_assert_eq!(strip("a.txt", &file, &file, &listing).unwrap().1, wanted);
        }

        #[test]
        fn a_file_can_always_be_written_back_as_it_is(file in "([0-9 >L]{0,2}[\t:|→]?[a0-9é ]{0,2}\n){0,6}") {
            prop_assert_eq!(strip("a.py", &file, &file, &file), Some((file.clone(), file.clone())));
        }
    }
}
