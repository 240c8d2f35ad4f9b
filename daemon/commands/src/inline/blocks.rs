//! SEARCH/REPLACE blocks as models really write them.

use std::path::Path;

#[derive(Debug, PartialEq)]
pub struct Block {
    /// The last file name that stood on a line of its own before the block.
    pub file: Option<String>,
    pub search: String,
    pub replace: String,
}

/// `None` stands for a block that was begun and not finished.
pub fn parse(answer: &str) -> Vec<Option<Block>> {
    let (mut blocks, mut file) = (Vec::new(), None);
    let mut lines = answer.lines().peekable();
    while let Some(line) = lines.next() {
        let Some(width) = marker(line, '<', "SEARCH") else {
            file = file_name(line).or(file);
            continue;
        };
        let is_inside = |line: &&str| marker(line, '>', "REPLACE").or(marker(line, '<', "SEARCH")).is_none();
        let mut body: Vec<&str> = std::iter::from_fn(|| lines.next_if(is_inside)).collect();
        let is_finished = lines.next_if(|line| marker(line, '>', "REPLACE").is_some()).is_some();
        // A heading's underline is a row of `=` too, so a divider as wide as the opening marker comes first.
        let divider = body.iter().position(|line| marker(line, '=', "") == Some(width));
        let divider = divider.or_else(|| body.iter().position(|line| marker(line, '=', "").is_some()));
        if divider.is_some_and(|at| at + 1 < body.len() && body.last() == Some(&body[at])) {
            body.pop();
        }
        let text = |lines: &[&str]| lines.iter().flat_map(|line| [line, "\n"]).collect();
        let block = |at: usize| Block { file: file.clone(), search: text(&body[..at]), replace: text(&body[at + 1..]) };
        blocks.push(divider.filter(|_| is_finished).map(block));
    }
    blocks
}

impl Block {
    /// A word such as `os.path` names a file only if it is of this one's kind, or is there beside it.
    pub fn is_for(&self, path: &Path) -> bool {
        self.file.as_deref().is_none_or(|file| {
            let is_file = file.contains('/')
                || Path::new(file).extension() == path.extension()
                || path.with_file_name(file).exists();
            !is_file
                || ["", "./", "a/", "b/"]
                    .iter()
                    .filter_map(|prefix| file.strip_prefix(prefix))
                    .any(|file| path.ends_with(file))
        })
    }

    /// Both sides without fences of their own, if the first has one.
    pub fn without_fences(&self) -> Option<(&str, &str)> {
        fn inner(text: &str) -> Option<&str> {
            text.trim().strip_prefix("```")?.split_once('\n')?.1.strip_suffix("```")
        }
        Some((inner(&self.search)?, inner(&self.replace).unwrap_or(&self.replace)))
    }
}

/// How wide the marker is, if the line is three or more of `sign` and then `word`.
fn marker(line: &str, sign: char, word: &str) -> Option<usize> {
    let rest = line.trim().trim_start_matches(sign);
    let width = line.trim().len() - rest.len();
    (width >= 3 && rest.trim().trim_end_matches([':', '>']).eq_ignore_ascii_case(word)).then_some(width)
}

/// A line that is a path and decoration, such as `### **src/a.rs**:` or "File: `a b.lua`".
fn file_name(line: &str) -> Option<String> {
    let line = line.trim();
    let line = line.strip_prefix("```").map_or(line, |info| info.rsplit([' ', ':']).next().unwrap_or_default());
    let bare = |text| str::trim_matches(text, [' ', '*', '#', ':']);
    let line = bare(line);
    let line =
        ["File:", "file:", "Path:", "//", "-- "].iter().find_map(|label| line.strip_prefix(label)).map_or(line, bare);
    let (name, is_quoted) = (line.trim_matches('`'), line.starts_with('`') && line.ends_with('`'));
    let has_extension = name
        .rsplit_once('.')
        .is_some_and(|(_, extension)| !extension.is_empty() && extension.chars().all(char::is_alphanumeric));
    let is_path = (has_extension || name.contains('/')) && !name.contains('`') && (is_quoted || !name.contains(' '));
    is_path.then(|| name.into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn block(file: Option<&str>, search: &str, replace: &str) -> Option<Block> {
        Some(Block { file: file.map(Into::into), search: search.into(), replace: replace.into() })
    }

    #[test]
    fn an_underline_is_no_divider_and_a_cut_block_is_reported() {
        let answer = "<<<<<<< SEARCH\nTitle\n=====\n=======\nNew\n>>>>>>> REPLACE\n<<<<<<< SEARCH\nlost\n=======\n";
        assert_eq!(parse(answer), [block(None, "Title\n=====\n", "New\n"), None]);
    }

    #[test]
    fn a_divider_before_the_end_is_dropped_and_a_dotted_word_is_no_file() {
        let blocks = parse("`os.path`\n<<<<<<< SEARCH\nold\n=======\nnew\n=======\n>>>>>>> REPLACE");
        assert_eq!(blocks, [block(Some("os.path"), "old\n", "new\n")]);
        for (file, expected) in [("os.path", true), ("a/src/m.py", true), ("other.py", false), ("lib/m.py", false)] {
            assert_eq!(block(Some(file), "", "").unwrap().is_for(Path::new("/nowhere/src/m.py")), expected, "{file}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn blocks_survive_whatever_is_written_around_them(
            header in select(&["src/a.rs", "`src/a.rs`", "**src/a.rs**:", "### File: `src/a.rs`", "```rust src/a.rs", "// src/a.rs"][..]),
            noise in select(&["", "```\n", "```rust\n", "Now `vim.fn` has to go, e.g. here.\n", "Done.\n\n"][..]),
            widths in [3..10usize, 3..10usize, 3..10usize],
            ending in select(&["\n", "\r\n", " \n"][..]),
            sides in proptest::collection::vec(("([a-z ()<=]{0,2}\n){0,3}", "([a-z ()>=]{0,2}\n){0,3}"), 1..4),
        ) {
            let [open, divider, close] = [("<", 0), ("=", 1), (">", 2)].map(|(sign, at)| sign.repeat(widths[at]));
            let write = |(search, replace): &(String, String)| format!("{noise}{open} SEARCH{ending}{search}{divider}{ending}{replace}{close} REPLACE{ending}");
            let answer = format!("Sure.\n{header}\n{}{noise}", sides.iter().map(write).collect::<String>());
            let expected: Vec<_> = sides.iter().map(|(search, replace)| block(Some("src/a.rs"), search, replace)).collect();
            prop_assert_eq!(parse(&answer), expected);
        }
    }
}
