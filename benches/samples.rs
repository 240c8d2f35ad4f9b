//! Made-up text of any length.

use std::ops::Range;

const WORDS: [&str; 13] =
    ["the", "queue", "drains", "before", "`flush`", "a", "worker", "naïve", "takes", "**every**", "lock", "of", "it"];

pub fn text(lines: Range<usize>, line: impl Fn(usize) -> String) -> String {
    lines.map(line).collect()
}

pub fn words(seed: usize, count: usize) -> String {
    (0..count).map(|place| WORDS[(seed * 7 + place * place + place) % WORDS.len()]).collect::<Vec<_>>().join(" ")
}

/// Paragraphs, lists and short code blocks.
pub fn markdown(number: usize) -> String {
    match number % 10 {
        0 => format!("{}.\n", words(number, 24)),
        1 | 4 | 9 => "\n".into(),
        2 | 3 => format!("- {}\n", words(number, 8)),
        5 => "```lua\n".into(),
        8 => "```\n".into(),
        _ => code(number),
    }
}

pub fn code(number: usize) -> String {
    format!("local value_{number} = compute({number}, 'text', {{ depth = {} }})\n", number % 7)
}

/// As a model would send it: a few characters at a time.
pub fn deltas(text: &str) -> Vec<String> {
    text.chars().collect::<Vec<_>>().chunks(8).map(String::from_iter).collect()
}
