//! The made-up source code in the files, and its formatter.
//!
//! Most lines are repeated, and whole functions have twins. A few lines hold a *token*, which is a word that is written
//! only once: `u7` by the user, or `m7` by a model. Blocks of comments that nobody edits divide a file into *parts*.

use std::collections::BTreeSet;
use std::ops::Range;

use super::random::Random;

const FUNCTION: &str = "fn run() {\n  x = load(path, 'r')\n  check(x)\n}\n\n";
const REPEATED_LINES: [&str; 6] =
    ["  x = load(path, 'r')\n", "  check(x)\n", "  return x\n", "}\n", "\n", "fn run() {\n"];
/// A block of comments is longer than a function, so a diff does not mistake two edits for a move of the comments.
const COMMENT_LINES: usize = 8;

/// Makes the tokens of one step.
pub struct Tokens {
    next: usize,
}

#[derive(Debug, Clone, Copy)]
pub struct Style {
    indent: &'static str,
    quote: &'static str,
    /// Each argument of a call with two arguments has a line of its own.
    wraps: bool,
}

/// Lines `lines` of a text become `new`.
#[derive(Debug, Clone)]
pub struct Splice {
    pub lines: Range<usize>,
    pub new: String,
}

impl Tokens {
    pub fn of_step(number: usize) -> Self {
        Self { next: number * 100 }
    }

    /// `author` is `u` or `m`.
    pub fn make(&mut self, author: char) -> String {
        self.next += 1;
        format!("{author}{}", self.next)
    }

    pub fn line(&mut self, author: char) -> String {
        format!("  log({}, 'r')\n", self.make(author))
    }
}

impl Splice {
    pub fn apply(&self, text: &str) -> String {
        let mut lines = lines(text);
        lines.splice(self.lines.clone(), [&*self.new]);
        lines.concat()
    }
}

pub fn lines(text: &str) -> Vec<&str> {
    text.split_inclusive('\n').collect()
}

/// The text without its layout. A brace counts as a word.
pub fn words(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '{' && c != '}').filter(|word| !word.is_empty()).collect()
}

pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    words(text).into_iter().filter(|word| word.strip_prefix(['u', 'm']).is_some_and(|rest| rest.parse::<u32>().is_ok()))
}

pub fn token_set(text: &str) -> BTreeSet<String> {
    tokens(text).map(String::from).collect()
}

pub fn is_models(token: &str) -> bool {
    token.starts_with('m')
}

/// Cuts the text after each comment line.
pub fn parts(text: &str) -> Vec<String> {
    let mut parts = vec![String::new()];
    for line in lines(text) {
        parts.last_mut().unwrap().push_str(line);
        if is_comment(line) {
            parts.push(String::new());
        }
    }
    parts
}

pub fn new_file(random: &mut Random, tokens: &mut Tokens, author: char, part_count: usize) -> String {
    let mut text = String::new();
    for part in 0..part_count {
        if part > 0 {
            text.extend((0..COMMENT_LINES).map(|line| format!("# part{part} note{line}\n")));
        }
        for _ in 0..1 + random.below(3) {
            text += &if random.one_in(2) { FUNCTION.into() } else { function_with_token(tokens, author) };
        }
    }
    text + "# end\n"
}

/// Inserts, deletes or replaces a few statements in one part.
pub fn models_edit(random: &mut Random, tokens: &mut Tokens, text: &str) -> Splice {
    let count = random.weighted(&[(3, 0), (3, 1), (1, 2), (2, 5)]);
    let lines = some_statements(random, text, count);
    let new = match random.below(if lines.is_empty() { 6 } else { 9 }) {
        0 | 1 => tokens.line('m'),
        2 => format!("{}{}{}", tokens.line('m'), repeated_line(random), tokens.line('m')),
        3 => repeated_line(random).into(),
        4 => FUNCTION.into(),
        5 => function_with_token(tokens, 'm'),
        _ => String::new(),
    };
    Splice { lines, new }
}

/// Inserts, deletes or replaces one statement, or adds a token to a line.
pub fn users_edit(random: &mut Random, tokens: &mut Tokens, text: &str) -> Splice {
    let kind = random.below(8);
    let chosen = some_statements(random, text, usize::from(kind >= 4));
    let new = match kind {
        3 => repeated_line(random).into(),
        4 => String::new(),
        5 | 6 => format!("{} + {}\n", lines(text)[chosen.clone()].concat().trim_end(), tokens.make('u')),
        _ => tokens.line('u'),
    };
    Splice { lines: chosen, new }
}

impl Style {
    pub fn random(random: &mut Random) -> Self {
        Self {
            indent: random.weighted(&[(2, "  "), (1, "\t")]),
            quote: random.weighted(&[(1, "'"), (1, "\"")]),
            wraps: random.one_in(2),
        }
    }

    pub fn format(self, text: &str) -> String {
        let lines = lines(text);
        let formatted: String =
            statements(&lines).into_iter().map(|statement| self.format_statement(&lines[statement])).collect();
        assert_eq!(words(&formatted), words(text));
        formatted
    }

    fn format_statement(self, lines: &[&str]) -> String {
        let Self { indent, quote, wraps } = self;
        let joined: String = lines.iter().map(|line| line.trim().to_owned() + " ").collect();
        let line = joined.trim().replace("( ", "(").replace(", )", ")").replace(['\'', '"'], quote);
        let margin = if lines[0].starts_with([' ', '\t']) && !line.is_empty() { indent } else { "" };
        let call = line.split_once('(').and_then(|(name, rest)| Some((name, rest.split_once(')')?)));
        match call {
            Some((name, (arguments, rest))) if wraps && arguments.contains(", ") => {
                let arguments: String = arguments.split(", ").map(|it| format!("{margin}{indent}{it},\n")).collect();
                format!("{margin}{name}(\n{arguments}{margin}){rest}\n")
            }
            _ => format!("{margin}{line}\n"),
        }
    }
}

fn is_comment(line: &str) -> bool {
    line.starts_with('#')
}

fn repeated_line(random: &mut Random) -> &'static str {
    random.pick(REPEATED_LINES).unwrap()
}

fn function_with_token(tokens: &mut Tokens, author: char) -> String {
    FUNCTION.replace('}', &format!("{}}}", tokens.line(author)))
}

/// The lines of each statement. A wrapped call has several.
fn statements(lines: &[&str]) -> Vec<Range<usize>> {
    let mut statements = Vec::new();
    let mut start = 0;
    while start < lines.len() {
        let arguments = lines[start + 1..].iter().take_while(|line| line.ends_with(",\n")).count();
        let is_closed = lines.get(start + arguments + 1).is_some_and(|line| line.trim_start().starts_with(')'));
        let length = if lines[start].ends_with("(\n") && is_closed { arguments + 2 } else { 1 };
        statements.push(start..start + length);
        start += length;
    }
    statements
}

/// The lines of up to `count` statements that follow each other. They hold no comment.
fn some_statements(random: &mut Random, text: &str, count: usize) -> Range<usize> {
    let lines = lines(text);
    let statements = statements(&lines);
    let is_code = |statement: &Range<usize>| !is_comment(lines[statement.start]);
    let is_place = |index: &usize| is_code(&statements[*index]) || (*index > 0 && is_code(&statements[index - 1]));
    let Some(first) = random.pick((0..statements.len()).filter(is_place)) else { return 0..0 };
    let start = statements[first].start;
    start..statements[first..].iter().take(count).take_while(|it| is_code(it)).last().map_or(start, |last| last.end)
}
