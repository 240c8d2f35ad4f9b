//! The definitions in one text, which may be any version of a file. This needs no index.

use std::ops::RangeInclusive;

use crate::files::CODE_BYTES;
use crate::syntax::{Kind, Language, Syntax};

pub struct ParsedSource {
    /// In the order of the file. A definition comes before those inside it.
    pub definitions: Vec<SourceDefinition>,
    /// For each definition, the position of the definition around it.
    parents: Vec<Option<usize>>,
    syntax: Syntax,
}

pub struct SourceDefinition {
    pub name: String,
    /// The name of the type, table or module that the definition belongs to. It may be empty.
    pub owner: String,
    /// The line of the name, from 1.
    pub line: usize,
    /// All its lines, with the comments and attributes above it.
    pub lines: RangeInclusive<usize>,
    pub is_function: bool,
}

impl ParsedSource {
    /// Returns `None` if the language has no parser, or if the text is too large. This function blocks.
    pub fn parse(path: &str, text: &str) -> Option<Self> {
        let language = Language::of(path, text).filter(|_| text.len() <= CODE_BYTES as usize)?;
        let syntax = Syntax::parse(language, text)?;
        let named = syntax.definitions.iter().filter(|it| !matches!(it.kind, Kind::Module | Kind::Implementation));
        let definitions = named.map(|it| SourceDefinition {
            name: it.name.of(text).into(),
            owner: it.owner.of(text).into(),
            line: it.line as usize,
            lines: it.first_line as usize..=it.last_line as usize,
            is_function: it.kind == Kind::Function,
        });
        let definitions: Vec<_> = definitions.collect();
        let mut parents = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        for (index, definition) in definitions.iter().enumerate() {
            while open.pop_if(|outer| definitions[*outer].lines.end() < definition.lines.end()).is_some() {}
            parents.push(open.last().copied());
            open.push(index);
        }
        Some(Self { definitions, parents, syntax })
    }

    /// The definitions that have this line, from the outermost to the innermost.
    pub fn around(&self, line: usize) -> impl DoubleEndedIterator<Item = &SourceDefinition> {
        let started = self.definitions.partition_point(|it| *it.lines.start() <= line);
        let outwards = std::iter::successors(started.checked_sub(1), |index| self.parents[*index]);
        let outwards = outwards.map(|index| &self.definitions[index]).filter(|it| line <= *it.lines.end());
        outwards.collect::<Vec<_>>().into_iter().rev()
    }

    /// Whether the byte at `offset` is in a comment or a string.
    pub fn is_prose(&self, offset: usize) -> bool {
        self.syntax.is_prose(offset)
    }
}
