//! Prepares one file for the index: it cuts the text into passages, and counts the terms of each passage.

use crate::role::{Role, module_path};
use crate::syntax::{Definition, Kind, Span, Syntax, SyntaxCache};
use crate::terms::{Field, Splitter, Term, identifiers};

const MIN_PASSAGE_LINES: u32 = 3;
const MAX_PASSAGE_LINES: u32 = 50;
/// A text whose lines are longer than this on average is minified or is data, unless it is a document.
const MINIFIED_LINE_BYTES: usize = 500;
/// Source with a few long lines of data has at least this many lines for each of them.
const SOURCE_LINES_PER_LONG_LINE: usize = 50;
const SMALL_FILE_BYTES: usize = 10_000;
/// Only this much of a data file or a generated file is searched.
const DATA_BYTES: usize = 256 << 10;

pub struct Document {
    pub role: Role,
    pub outline: Outline,
    /// The number of conditions and loops in the code.
    pub branches: u32,
    /// There is always at least one passage.
    pub passages: Vec<Passage>,
}

/// A function, or some other consecutive lines.
pub struct Passage {
    pub first_line: u32,
    /// The number of terms in the text.
    pub length: u32,
    pub counts: Vec<(Term, u32)>,
}

/// A file's definitions. Their spans point into `names`, so the file's text is not needed.
#[derive(Clone, Default)]
pub struct Outline {
    pub definitions: Vec<Definition>,
    pub names: String,
}

impl Document {
    pub fn new(path: &str, text: &str, cache: &SyntaxCache, splitter: &mut Splitter) -> Self {
        let mut role = Role::of(path, text);
        let mut text = text;
        if role != Role::Document && is_minified(text) {
            role = Role::Generated;
            text = "";
        }
        let syntax = cache.syntax(path, text);
        if role != Role::Source && role != Role::Document && syntax.definitions.is_empty() {
            text = &text[..text.floor_char_boundary(DATA_BYTES)];
        }
        let mut builder = Builder { splitter, passages: Vec::new(), terms: Vec::new(), first_line: 1, length: 0 };
        builder.add_path(path);
        let branches = builder.add_text(text, &syntax, role);
        Self { role, outline: Outline::new(text, &syntax), branches, passages: builder.passages }
    }
}

impl Outline {
    fn new(text: &str, syntax: &Syntax) -> Self {
        let mut names = String::new();
        let mut copy = |span: Span| {
            let start = names.len();
            names.push_str(span.of(text));
            Span::from(start..names.len())
        };
        // Most definitions have the same owner as the one before.
        let mut last_owner = (Span::default(), Span::default());
        let mut definitions = syntax.definitions.clone();
        for definition in &mut definitions {
            if last_owner.0 != definition.owner {
                last_owner = (definition.owner, copy(definition.owner));
            }
            definition.owner = last_owner.1;
            definition.name = copy(definition.name);
        }
        Self { definitions, names }
    }

    pub fn name(&self, definition: &Definition) -> &str {
        definition.name.of(&self.names)
    }

    pub fn owner(&self, definition: &Definition) -> &str {
        definition.owner.of(&self.names)
    }
}

struct Builder<'a> {
    splitter: &'a mut Splitter,
    passages: Vec<Passage>,
    /// The other fields describe the unfinished passage.
    terms: Vec<Term>,
    first_line: u32,
    length: u32,
}

impl Builder<'_> {
    fn add_path(&mut self, path: &str) {
        let (folders, name) = module_path(path).rsplit_once('/').unwrap_or(("", module_path(path)));
        self.terms.push(Term::name(name).within(Field::Module));
        self.add_words(name, Field::FileWord);
        self.add_words(folders, Field::FolderWord);
    }

    fn add_words(&mut self, text: &str, field: Field) {
        for (_, identifier) in identifiers(text) {
            self.terms.extend(self.splitter.split(identifier).iter().map(|term| term.within(field)));
        }
    }

    /// Returns the number of branches.
    fn add_text(&mut self, text: &str, syntax: &Syntax, role: Role) -> u32 {
        let mut branches = 0;
        let mut starts = syntax.definitions.iter().filter(|it| it.kind != Kind::Variable).peekable();
        let mut definitions = syntax.definitions.iter().peekable();
        let mut prose = syntax.prose.iter().peekable();
        let mut line_start = 0;
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            let mut starts_passage = role == Role::Document && line.starts_with('#');
            while starts.next_if(|definition| definition.first_line <= number).is_some() {
                starts_passage = true;
            }
            let lines = number - self.first_line;
            if lines >= MAX_PASSAGE_LINES || starts_passage && lines >= MIN_PASSAGE_LINES {
                self.finish_passage(number);
            }
            while let Some(definition) = definitions.next_if(|definition| definition.line <= number) {
                self.add_definition(text, definition);
            }
            let mut phrase = Phrase::default();
            for (offset, identifier) in identifiers(line) {
                let terms = self.splitter.split(identifier);
                self.terms.extend_from_slice(terms);
                self.length += terms.len() as u32;
                let start = (line_start + offset) as u32;
                while prose.next_if(|span| span.end <= start).is_some() {}
                match prose.peek().filter(|span| span.start <= start) {
                    Some(span) if role == Role::Source && is_message(text, **span) => {
                        self.terms.extend(phrase.push(terms))
                    }
                    Some(_) => {}
                    None => branches += u32::from(is_branch(identifier)),
                }
            }
            line_start += line.len();
        }
        self.finish_passage(0);
        if role == Role::Document { 0 } else { branches }
    }

    fn add_definition(&mut self, text: &str, definition: &Definition) {
        if definition.kind == Kind::Implementation {
            return;
        }
        let name = definition.name.of(text);
        let owner = definition.owner.of(text);
        self.terms.push(Term::name(name).within(Field::Definition));
        if !owner.is_empty() {
            self.terms.push(Term::name(owner).followed_by(Term::name(name)).within(Field::Definition));
        }
        self.add_words(name, Field::DefinitionWord);
    }

    fn finish_passage(&mut self, next_line: u32) {
        self.terms.sort_unstable();
        let counts = self.terms.chunk_by(Term::eq).map(|same| (same[0], same.len() as u32)).collect();
        self.passages.push(Passage { first_line: self.first_line, length: self.length, counts });
        self.terms.clear();
        self.first_line = next_line;
        self.length = 0;
    }
}

/// Makes a term of every three consecutive words, so that a quoted error message finds the string that it came from.
#[derive(Default)]
pub struct Phrase([Option<Term>; 2]);

impl Phrase {
    /// Takes the terms of the next identifier.
    pub fn push(&mut self, terms: &[Term]) -> Option<Term> {
        let third = *terms.last()?;
        let [first, second] = self.0;
        self.0 = [second, Some(third)];
        Some(first?.followed_by(second?).followed_by(third))
    }
}

/// Whether a comment or a string is a string of one line.
fn is_message(text: &str, span: Span) -> bool {
    let is_quote =
        |offset: u32| matches!(text.as_bytes().get(offset as usize), Some(b'"' | b'\'' | b'`' | b'{' | b'}'));
    span.end - span.start < 200 && (is_quote(span.start) || is_quote(span.start.wrapping_sub(1)))
}

fn is_branch(keyword: &str) -> bool {
    matches!(keyword, "if" | "elif" | "elsif" | "elseif" | "unless" | "case" | "match" | "when" | "for" | "while")
}

fn is_minified(text: &str) -> bool {
    if text.len() <= SMALL_FILE_BYTES || text.lines().nth(text.len() / MINIFIED_LINE_BYTES).is_some() {
        return false;
    }
    let long_lines = text.lines().filter(|line| line.len() > MINIFIED_LINE_BYTES).count();
    text.lines().count() < long_lines * SOURCE_LINES_PER_LONG_LINE
}
