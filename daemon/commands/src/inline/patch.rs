//! Applies the replacements in a model's answer, which are SEARCH/REPLACE blocks or the hunks of a unified diff.

use std::path::Path;

use vantage_changes::text::{Document, Mismatch, check_placeholders, map_lines, replace_lines, strip_line_numbers};
use vantage_workspace::Place;

use super::{blocks, unified_diff};

pub struct Patch {
    blocks: Vec<Block>,
}

pub struct Outcome {
    pub bytes: Vec<u8>,
    pub applied: usize,
    /// Why each of the other blocks was not applied.
    pub skipped: Vec<String>,
}

/// One change that the answer asks for.
#[derive(Debug, PartialEq)]
pub struct Block {
    /// The file that the answer names for this block.
    pub file: Option<String>,
    /// Where a diff says that the old text starts, counted from 0.
    pub line: Option<usize>,
    /// The ways to read the block. The first whose old text is in the file counts. There are none if it has no end.
    pub readings: Vec<Reading>,
}

#[derive(Debug, PartialEq)]
pub struct Reading {
    pub old: String,
    /// The error says why the new text is doubtful.
    pub new: Result<String, &'static str>,
}

pub const NO_END: &str = "it has no end";

impl Patch {
    pub fn parse(answer: &str) -> Self {
        let answer = answer.trim_start_matches('\u{feff}');
        let blocks = blocks::parse(answer);
        Self { blocks: if blocks.is_empty() { unified_diff::parse(answer) } else { blocks } }
    }

    pub fn is_empty(&self) -> bool {
        self.blocks.is_empty()
    }

    /// Applies each block that fits `original`, the content of the file at `place`.
    pub fn apply(&self, original: &[u8], place: &Place) -> Outcome {
        let mut outcome = Outcome { bytes: original.to_vec(), applied: 0, skipped: Vec::new() };
        for (block, number) in self.blocks.iter().zip(1..) {
            let edited = match block.is_for(&place.real) || block.is_for(&place.named) {
                true => block.apply(original, &outcome.bytes, &place.named),
                false => Err("it is for another file".into()),
            };
            match edited {
                Ok(bytes) => {
                    outcome.bytes = bytes;
                    outcome.applied += 1;
                }
                Err(cause) => outcome.skipped.push(format!("Block {number}: {cause}.")),
            }
        }
        outcome
    }
}

impl Block {
    /// A word such as `os.path` counts as a file name only if it has this file's extension, or exists beside this file.
    fn is_for(&self, path: &Path) -> bool {
        let Some(name) = self.file.as_deref() else { return true };
        let is_file_name =
            name.contains('/') || Path::new(name).extension() == path.extension() || path.with_file_name(name).exists();
        let mut spellings = ["", "./", "a/", "b/"].iter().filter_map(|prefix| name.strip_prefix(prefix));
        !is_file_name || spellings.any(|name| path.ends_with(name))
    }

    /// `current` is `original` with the earlier blocks applied.
    fn apply(&self, original: &[u8], current: &[u8], path: &Path) -> Result<Vec<u8>, String> {
        let document = Document::new(current);
        let mut cause = NO_END;
        for Reading { old, new } in &self.readings {
            let (old, text) = without_fences(document.text(), old, new.as_deref().unwrap_or_default());
            let (old, text) = strip_line_numbers(path, document.text(), old, text)
                .map_err(|error| format!("it has copied line numbers, as in `{}`", error.example))?;
            let edited = match replace_lines(current, &old, &text) {
                Err(mismatch @ Mismatch::Ambiguous(_)) => {
                    self.replace_at_line(original, &document, &old, &text).ok_or(mismatch.brief())?
                }
                Err(mismatch) => {
                    cause = mismatch.brief();
                    continue;
                }
                Ok(edited) => edited,
            };
            new.as_ref().map_err(|doubt| *doubt)?;
            check_placeholders(&old, &text)
                .map_err(|error| format!("it has the placeholder `{}` instead of existing lines", error.text))?;
            return Ok(edited);
        }
        Err(cause.into())
    }

    /// Chooses among several matches by a diff's line number, if the old text is exactly there.
    fn replace_at_line(&self, original: &[u8], current: &Document<'_>, old: &str, new: &str) -> Option<Vec<u8>> {
        let start = self.line?;
        let lines = start..start.checked_add(old.lines().count())?;
        let span = current.span(map_lines(Document::new(original).text(), current.text(), lines)?);
        (current.text()[span.clone()] == *old).then(|| current.splice(span, new))
    }
}

/// Some models put a code fence around each side of a block.
fn without_fences<'a>(file: &str, old: &'a str, new: &'a str) -> (&'a str, &'a str) {
    fn inner(text: &str) -> Option<&str> {
        text.trim().strip_prefix("```")?.split_once('\n')?.1.strip_suffix("```")
    }
    let file_has_fence = old.trim().lines().next().is_some_and(|fence| file.lines().any(|line| line.trim() == fence));
    match inner(old).filter(|_| !file_has_fence) {
        Some(old) => (old, inner(new).unwrap_or(new)),
        None => (old, new),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use vantage_changes::text::unified;
    use vantage_workspace::Workspace;

    use super::*;
    use crate::location::tests::seeded;

    const CONFLICT: &str = "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> topic\n";

    fn apply(file: &str, answer: &str) -> (String, Vec<String>) {
        let place = Workspace::new("/nowhere".into(), None).place("src/m.py");
        let outcome = Patch::parse(answer).apply(file.as_bytes(), &place);
        (String::from_utf8(outcome.bytes).unwrap(), outcome.skipped)
    }

    fn block(body: &str) -> String {
        format!("<<<<<<< SEARCH\n{body}\n>>>>>>> REPLACE\n")
    }

    #[track_caller]
    fn check(file: &str, answer: &str, expected: &str) {
        assert_eq!(apply(file, answer), (expected.into(), Vec::new()), "{answer}");
        assert_eq!(apply(file, &answer.replace('\n', "\r\n")).0, expected, "{answer}");
    }

    #[track_caller]
    fn check_skipped(file: &str, answer: &str, reason: &str) {
        let (text, skipped) = apply(file, answer);
        assert!(text == file && skipped.concat().contains(reason), "{answer}: {text:?}, {skipped:?}");
    }

    #[test]
    fn the_file_decides_which_row_of_equals_signs_is_the_divider() {
        let file = format!("a\n{CONFLICT}b\n");
        check(&file, &block(&format!("{CONFLICT}=======\nx = 3")), "a\nx = 3\nb\n");
        check(&file, &block(&format!("{CONFLICT}=======")), "a\nb\n");
        check(&file, &block(&format!("{CONFLICT}=======\nx = 3\n=======")), "a\nx = 3\nb\n");
        check(&file, &block("x = 1\n=======\nx = 0"), &file.replace("x = 1", "x = 0"));
        check(&CONFLICT.repeat(2), &block(&format!("{CONFLICT}{CONFLICT}=======\nx = 3")), "x = 3\n");
        check("Title\n=====\n", &block("Title\n=====\n=======\nNew"), "New\n");
        check("Heading\n=======\n", &block("Heading\n=======\n=======\nRenamed\n======="), "Renamed\n=======\n");
        check("a\n", &block("a\n=======\nHeading\n=======\na"), "Heading\n=======\na\n");
    }

    #[test]
    fn a_block_may_end_in_other_ways() {
        for answer in [
            "<<<<<<< SEARCH\na\n=======\nA\n=======\n>>>>>>> REPLACE",
            "<<<<<<< SEARCH\na\n=======\nA\n=======",
            "```\n<<<<<<< SEARCH\na\n=======\nA\n=======\n```\nThat is all.",
            "<<<<<<< SEARCH\na\n=======\nx\n=======\n\n<<<<<<< SEARCH\nx\n=======\nA\n=======\n",
            "<<<<<<< SEARCH\na\n=======\nA\n>>>>>>>\n",
            "------- SEARCH\na\n=======\nA\n+++++++ REPLACE",
            "`os.path`\n<<<<<<< SEARCH\n1\ta\n=======\n1\tA\n>>>>>>> REPLACE",
        ] {
            check("a\nb\n", answer, "A\nb\n");
        }
    }

    #[test]
    fn a_doubtful_block_is_skipped() {
        check_skipped("a\n", "<<<<<<< SEARCH\na\n=======\nA", "no end");
        check_skipped(CONFLICT, &format!("<<<<<<< SEARCH\n{CONFLICT}=======\nx ="), "no end");
        check_skipped("a\n", &block("a\n=======\nb\n=======\nc"), "divider");
        check_skipped(CONFLICT, &block(&format!("{}=======\nx = 3", CONFLICT.replace('2', "9"))), "divider");
        check_skipped("a()\nb()\n", &block("a()\nb()\n=======\nA()\n# ... rest unchanged ..."), "placeholder");
        for name in ["other.py", "lib/m.py"] {
            check_skipped("a\n", &format!("{name}\n{}", block("a\n=======\nA")), "another file");
            check_skipped("a\n", &format!("--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n-a\n+A\n"), "another file");
        }
        check_skipped("a\na\n", "@@ -9 +9 @@\n-a\n+A\n", "more than one place");
    }

    #[test]
    fn a_unified_diff_is_applied_by_its_text() {
        for answer in [
            "--- a/src/m.py\n+++ b/src/m.py\n@@ -1,4 +1,4 @@\n a\n \n--- b\n+B\n c\n",
            "Here it is:\n```diff\n@@ -70,9 +70,2 @@ def f():\n a\n\n--- b\n+B\n```\n- It is shorter.",
            "```diff\n--- b\n+B\nc\n```",
            "@@ ... @@\n--- b\n+B\n\\ No newline at end of file\n\nThat is all.",
            "*** Begin Patch\n*** Update File: src/m.py\n@@\n--- b\n+B\n*** End Patch",
        ] {
            check("a\n\n-- b\nc\n", answer, "a\n\nB\nc\n");
        }
        check("a\nb\na\n", "@@ -2 +2,2 @@\n b\n+new\n@@ -3 +4 @@\n-a\n+A\n", "a\nb\nnew\nA\n");
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_real_diff_gives_the_new_text(old in "([ab]\n|=======\n|\n){1,25}c\n", new in "([abd]\n|=======\n|\n){0,25}c\n") {
            let diff = unified("src/m.py", Some(old.as_bytes()), Some(new.as_bytes()));
            prop_assert_eq!(apply(&old, &format!("```diff\n{diff}```")), (new, Vec::new()));
        }

        #[test]
        fn dividers_in_the_old_text_change_nothing(old in "([ab]\n|=======\n){0,6}", new in "([cd]\n){0,3}") {
            let answer = format!("<<<<<<< SEARCH\nstart\n{old}=======\n{new}>>>>>>> REPLACE");
            prop_assert_eq!(apply(&format!("start\n{old}end\n"), &answer), (format!("{new}end\n"), Vec::new()));
        }
    }
}
