//! What tree-sitter finds in a file: its definitions, its comments and its strings.
//!
//! A `Syntax` holds only positions, and no text of the file. The cache on disk therefore holds no text either.

mod cache;
mod languages;
mod names;
mod parse;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use cache::SyntaxCache;
pub use languages::Language;

#[derive(Debug, Default, PartialEq)]
pub struct Syntax {
    /// In the order of the file. A definition comes before those inside it.
    pub definitions: Vec<Definition>,
    /// The comments and the contents of strings, in the order of the file.
    pub prose: Vec<Span>,
}

/// Lines count from 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Definition {
    pub name: Span,
    /// The name of the type, table or module that the definition belongs to. It may be empty.
    pub owner: Span,
    /// The first line of the comments and attributes above the definition.
    pub first_line: u32,
    /// The line of the name.
    pub line: u32,
    pub last_line: u32,
    pub kind: Kind,
    /// The number of definitions around this one.
    pub depth: u8,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Type,
    Function,
    Module,
    /// A constant, a variable outside any function, or a member of an enum.
    Variable,
    /// Names something that is defined elsewhere, as a C prototype does.
    Declaration,
    /// A Rust `impl` block. Its name is the type's.
    Implementation,
}

/// A range of bytes.
#[derive(Debug, Default, Clone, Copy, PartialEq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}

impl Syntax {
    /// Whether the byte at `offset` is in a comment or a string.
    pub fn is_prose(&self, offset: usize) -> bool {
        let next = self.prose.partition_point(|span| span.end as usize <= offset);
        self.prose.get(next).is_some_and(|span| span.start as usize <= offset)
    }
}

impl Kind {
    /// Whether this is the place that gives the name its meaning.
    pub fn defines(self) -> bool {
        !matches!(self, Self::Declaration | Self::Implementation)
    }
}

impl Span {
    pub fn of(self, text: &str) -> &str {
        text.get(self.start as usize..self.end as usize).unwrap_or_default()
    }
}

impl From<Range<usize>> for Span {
    fn from(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }
}

/// The innermost definition that has this line.
pub fn definition_around(definitions: &[Definition], line: u32) -> Option<&Definition> {
    let started = &definitions[..definitions.partition_point(|it| it.first_line <= line)];
    started.iter().rfind(|definition| line <= definition.last_line)
}
