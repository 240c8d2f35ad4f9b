use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use vantage_tui::markdown::{MarkdownStream, to_lines};
use vantage_tui::text::Line;

fn plain(lines: &[Line]) -> String {
    lines.iter().map(|line| line.to_string().trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn check(markdown: &str, expected: &str) {
    assert_eq!(plain(&to_lines(markdown, 20)), expected);
}

/// Returns all lines, and the largest number that were unfinished at one time.
fn streamed(markdown: &str, piece: usize) -> (Vec<Line>, usize) {
    let mut stream = MarkdownStream::default();
    let mut lines = Vec::new();
    let mut most_unfinished = 0;
    for characters in markdown.chars().collect::<Vec<_>>().chunks(piece) {
        stream.push(&characters.iter().collect::<String>());
        let drawn = stream.draw(30);
        lines.extend(drawn.finished);
        most_unfinished = most_unfinished.max(drawn.unfinished.len());
    }
    lines.extend(stream.finish(30));
    (lines, most_unfinished)
}

#[test]
fn each_kind_of_block_is_drawn() {
    check("# Title\r\nSome **bold** words that need two rows", "Title\n\nSome bold words that\nneed two rows");
    check("1. one\n1. two\n   - [x] inner words that wrap", "1. one\n2. two\n   • [x] inner words\n     that wrap");
    check("> a\n>\n> b\n\n[c](d) <http://e>", "│ a\n│\n│ b\n\nc (d) http://e");
    check("日本語の文章は空白なしで折り返す", "日本語の文章は空白な\nしで折り返す");
    check(
        "|a|b|\n|-|-:|\n|one two three four|1|\n|x|22|",
        "a                  b\n────────────────  ──\none two three      1\nfour\nx                 22",
    );
    check("|a|b|c|\n|-|-|-|\n|long cell 1|long cell 2|long cell 3|", "a: long cell 1\nb: long cell 2\nc: long cell 3");
    check(
        "```make\nall:\n\ta line that is wider than the screen\n```",
        "┌─ make\nall:\n\ta line that is wider than the screen\n└─",
    );
    check("- a\n  ```\n  b\n  ```", "• a\n  ┌─ code\nb\n  └─");
    check("See https://example.com/a/long/path for more", "See\nhttps://example.com/a/long/path\nfor more");
    check("&#27;[2J \x1b]0;x\x07 \u{202e}", "␛[2J ␛]0;x␇ ␦");
}

#[test]
fn code_is_coloured() {
    let lines = to_lines("```rust\nfn main() { run(\"a\") } // b\n```", 80);
    let colored = lines[1].spans.iter().filter_map(|span| Some(format!("{} {}", span.content, span.style.fg?)));
    assert_eq!(colored.collect::<Vec<_>>(), ["fn Magenta", "main Blue", "run Blue", "\"a\" Green"]);
}

#[test]
fn a_long_block_is_finished_while_it_grows() {
    for (opening, line) in [("```lua\n", "x = 1\n"), ("", "1. item\n"), ("", "words\n\n")] {
        let markdown = opening.to_owned() + &line.repeat(120);
        let (lines, most_unfinished) = streamed(&markdown, 11);
        assert_eq!(plain(&lines), plain(&to_lines(&markdown, 30)));
        assert!(most_unfinished < 10, "{line:?}: {most_unfinished}");
    }
    let (lines, most_unfinished) = streamed(&"word ".repeat(4000), 500);
    assert_eq!(plain(&lines).split_whitespace().count(), 4000);
    assert!(most_unfinished < 200, "{most_unfinished}");
}

const BLOCKS: &[&str] = &[
    "Some *words* that are long enough to need a second row.\n\n",
    "## Heading\n",
    "- a\n- b\n  - c\n\n  d\n\n",
    "1. a\n1. b\n   ```\n   code\n   ```\n1. c\n\n",
    "```py\na = 1\n\nb = 2\n\n\nc = 3\nd\ne\nf\ng\nh\n\ni\n```\n",
    "````\n1\n2\n3\n4\n5\n6\n7\n8\n```\n9\n````\n\n",
    "> quote\n> more\n\n",
    "| a | b |\n|---|---|\n| 日本 | 2 |\n\n",
    "***\n",
];
const FRAGMENTS: &[&str] = &[
    "\n", "\r\n", " ", "\t", "- ", "9. ", "> ", "```", "|", "-|", "*", "[", "](", "<a>", "é", "日", "\x1b", "&#7;",
    "word",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_stream_gives_the_same_text_as_the_whole(blocks in vec(select(BLOCKS), 1..6), piece in 1..60usize) {
        let markdown = blocks.concat();
        prop_assert_eq!(plain(&streamed(&markdown, piece).0), plain(&to_lines(&markdown, 30)));
    }

    #[test]
    fn any_text_gives_safe_rows_that_fit(fragments in vec(select(FRAGMENTS), 0..60), piece in 1..9usize) {
        let markdown = fragments.concat();
        let may_have_code = ["```", "\t", "  "].iter().any(|start| markdown.contains(start));
        for line in streamed(&markdown, piece).0 {
            prop_assert!(!line.to_string().contains(|c: char| c.is_control() && c != '\t'));
            prop_assert!(may_have_code || line.width() <= 30);
        }
    }
}
