//! Finds where one file's section of a patch ends, so that the text after the section is kept.

/// These characters can come before each line of a patch: `git log --graph` draws them, and mail quotes with them.
const PREFIX: [char; 9] = [' ', '|', '*', '/', '\\', '_', '.', '>', '#'];
const FIRST_LINES: [&str; 3] = ["diff --git ", "diff --cc ", "diff --combined "];
const HEADERS: [&str; 12] = [
    "index ",
    "mode ",
    "old mode ",
    "new mode ",
    "new file mode ",
    "deleted file mode ",
    "similarity index ",
    "dissimilarity index ",
    "rename ",
    "copy ",
    "--- ",
    "+++ ",
];

pub struct Section {
    /// The number of bytes before the patch's own text on each line.
    prefix: usize,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Headers,
    /// Holds how many old and new lines are still to come.
    Hunk {
        old: usize,
        new: usize,
        has_change: bool,
    },
    AfterHunk,
    /// The hunk has no line counts, so every line that starts like a line of a patch belongs to it.
    Uncounted,
    Binary,
    /// A word diff does not mark its lines, so it runs until the next file or commit.
    Unmarked,
}

/// Splits a line without colours into the length of its prefix and the rest.
pub fn split_prefix(line: &str) -> (usize, &str) {
    let rest = line.trim_start_matches(PREFIX);
    (line.len() - rest.len(), rest)
}

/// If the text is the first line of a git section, returns the paths that it names.
pub fn paths_in_first_line(text: &str) -> Option<&str> {
    FIRST_LINES.iter().find_map(|start| text.strip_prefix(start))
}

impl Section {
    pub fn new(prefix: usize) -> Self {
        Self { prefix, state: State::Headers }
    }

    /// Takes the next line, without its colours and its ending. Returns whether the line belongs to the section.
    pub fn continues_with(&mut self, line: &str) -> bool {
        let (prefix, text) = split_prefix(line);
        if prefix < self.prefix && !text.is_empty() {
            return false;
        }
        let body = line.get(self.prefix..).unwrap_or_default();
        let next = self.state.after(body).filter(|_| paths_in_first_line(body).is_none());
        self.state = next.unwrap_or(self.state);
        next.is_some()
    }
}

impl State {
    fn after(self, line: &str) -> Option<Self> {
        let is_marked = line.starts_with([' ', '+', '-', '\\']);
        match self {
            Self::Unmarked => (!line.starts_with("commit ") && !line.starts_with("From ")).then_some(self),
            _ if line.starts_with("@@") => Some(hunk(line).unwrap_or(Self::Uncounted)),
            Self::Headers if HEADERS.iter().any(|header| line.starts_with(header)) => Some(self),
            Self::Headers if line.starts_with("Binary files ") => Some(Self::AfterHunk),
            Self::Headers if line == "GIT binary patch" => Some(Self::Binary),
            Self::Headers | Self::Uncounted => is_marked.then_some(Self::Uncounted),
            Self::Binary => {
                (!line.contains(' ') || line.starts_with("literal ") || line.starts_with("delta ")).then_some(self)
            }
            // A patch that was edited by hand may have more lines than it counts. A list item or a test's result has a
            // space or another sign after its first sign.
            Self::AfterHunk => {
                let is_change = line.strip_prefix(['+', '-']).is_some_and(|rest| !rest.starts_with([' ', '+', '-']));
                (is_change || line.starts_with("\\ ")).then_some(self)
            }
            Self::Hunk { old, new, has_change } => {
                let has_word_marks =
                    [("{+", "+}"), ("[-", "-]")].iter().any(|(a, b)| line.contains(a) && line.contains(b));
                let (old, new, has_change) = match line.bytes().next() {
                    Some(b'+') => (old, new.saturating_sub(1), true),
                    Some(b'-') => (old.saturating_sub(1), new, true),
                    Some(b'\\') => return Some(self),
                    _ if has_word_marks => return Some(Self::Unmarked),
                    Some(b' ') | None => (old.saturating_sub(1), new.saturating_sub(1), has_change),
                    Some(_) => return (!has_change).then_some(Self::Unmarked),
                };
                Some(match (old + new, has_change) {
                    (0, true) => Self::AfterHunk,
                    (0, false) => Self::Unmarked,
                    _ => Self::Hunk { old, new, has_change },
                })
            }
        }
    }
}

/// Reads a line such as `@@ -1,4 +1,5 @@`. A range with no count has one line.
fn hunk(line: &str) -> Option<State> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    let count = |range: &str| range.split_once(',').map_or(Some(1), |(_, count)| count.parse::<u32>().ok());
    Some(State::Hunk { old: count(old)? as usize, new: count(new)? as usize, has_change: false })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// Returns the lines after the section that `text` continues.
    fn rest(prefix: usize, text: &str) -> Vec<&str> {
        let mut section = Section::new(prefix);
        text.lines().skip_while(|line| section.continues_with(line)).collect()
    }

    #[test]
    fn a_section_without_exact_counts_ends_where_its_lines_do() {
        for section in [
            "+a",
            "@@ -1,9 +1,9 @@\n-a\n+b\n",
            "@@ -0,0 +1 @@\n+a\n+b",
            "index 1,2..3\n@@@ -1,1 -1,1 +1,2 @@@\n++a\n -b",
            "GIT binary patch\nliteral 3\nKcmZQzWC8#H2LJ>B\n",
            "old mode 100644\nnew mode 100755",
        ] {
            assert_eq!(rest(0, &format!("{section}\nFix the test.")), ["Fix the test."], "{section}");
        }
        assert_eq!(rest(0, "@@ -1,2 +1,2 @@\n- a\nb [-c-]{+d+}\ne\ncommit 1"), ["commit 1"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_real_diff_ends_at_its_last_line(
            old in "((a|-- b|@@|commit c|diff --git d| |)\n){0,20}",
            new in "((a|-- b|@@|commit c|diff --git d| |)\n){0,20}e\n?",
            prefix in r"(\| ){0,2}",
            after in "--- FAIL: TestA|- fix it|  at a.js:1|Why\\?",
        ) {
            let diff = vantage_changes::text::unified("a", Some(old.as_bytes()), Some(new.as_bytes()));
            let text: String = diff.lines().map(|line| format!("{prefix}{line}\n")).chain([after.clone()]).collect();
            prop_assert_eq!(rest(prefix.len(), &text), [after.as_str()]);
        }
    }
}
