//! Parses a file within a time limit, and collects its `Syntax` in one walk through the tree.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use tree_sitter::{Node, ParseOptions, Parser, Tree};

use super::languages::{Grammar, Meaning};
use super::names::{name_of, value_of};
use super::{Definition, Kind, Language, Span, Syntax};

const TIME_LIMIT: Duration = Duration::from_secs(5);
/// The parser gets this many bytes at a time. A scanner that reads on and on is thereby stopped at the time limit too.
const PIECE_BYTES: usize = 16 << 10;
const MAX_PLAIN_BYTES: usize = 200;
const MAX_NAME_BYTES: usize = 200;
/// A definition inside more definitions than this is left out.
const MAX_DEPTH: usize = 32;

impl Syntax {
    /// Returns `None` if the parser takes too long.
    pub fn parse(language: Language, text: &str) -> Option<Self> {
        Self::parse_until(language, text, Instant::now() + TIME_LIMIT)
    }

    pub(super) fn parse_until(language: Language, text: &str, deadline: Instant) -> Option<Self> {
        let grammar = language.grammar();
        let tree = parse_tree(grammar, text, deadline)?;
        let mut walk = Walk { grammar, text, syntax: Self::default(), scopes: Vec::new(), preamble: None };
        let mut cursor = tree.walk();
        loop {
            if walk.visit(cursor.node()) && cursor.goto_first_child() {
                continue;
            }
            while !cursor.goto_next_sibling() {
                if !cursor.goto_parent() {
                    return Some(walk.syntax);
                }
            }
        }
    }
}

fn parse_tree(grammar: &Grammar, text: &str, deadline: Instant) -> Option<Tree> {
    let is_late = || Instant::now() >= deadline;
    let mut read = |offset: usize, _| {
        let end = if is_late() { offset } else { text.ceil_char_boundary(offset + PIECE_BYTES) };
        text.as_bytes().get(offset..end).unwrap_or_default()
    };
    let mut check = |_: &_| if is_late() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
    let mut parser = Parser::new();
    parser.set_language(&grammar.language).ok()?;
    let options = ParseOptions::new().progress_callback(&mut check);
    parser.parse_with_options(&mut read, None, Some(options)).filter(|_| !is_late())
}

struct Walk<'a> {
    grammar: &'a Grammar,
    text: &'a str,
    syntax: Syntax,
    /// The definitions and anonymous functions around the present node. The innermost is last.
    scopes: Vec<Scope>,
    /// The first and last line of the latest comments and attributes that follow each other.
    preamble: Option<(u32, u32)>,
}

#[derive(Clone, Copy, Default)]
struct Scope {
    end: usize,
    /// The owner of the definitions in this scope.
    owner: Span,
    depth: usize,
    is_in_function: bool,
}

impl Walk<'_> {
    /// Returns whether the node's children are to be visited.
    fn visit(&mut self, node: Node<'_>) -> bool {
        match self.grammar.meaning(node) {
            Meaning::Nothing => return !self.is_plain_code(node),
            meaning @ (Meaning::Comment | Meaning::Text) => {
                if meaning == Meaning::Comment {
                    self.extend_preamble(node);
                }
                self.syntax.prose.push(node.byte_range().into());
                return false;
            }
            Meaning::Attribute => self.extend_preamble(node),
            Meaning::AnonymousFunction => {
                let outer = self.scope_at(node);
                self.scopes.push(Scope { end: node.end_byte(), is_in_function: true, ..outer });
            }
            Meaning::DefinesIfBody(_) if node.child_by_field_name("body").is_none() => {}
            Meaning::Defines(kind) | Meaning::DefinesIfBody(kind) => self.define(node, kind),
            Meaning::Assignment => self.assign(node),
        }
        true
    }

    /// Whether the node is a short piece of a function that can hold no definition, comment or string. Most nodes are
    /// inside such pieces, so skipping them saves most of the walk.
    fn is_plain_code(&mut self, node: Node<'_>) -> bool {
        let range = node.byte_range();
        if range.len() > MAX_PLAIN_BYTES || !self.scope_at(node).is_in_function {
            return false;
        }
        let code = self.text.as_bytes().get(range).unwrap_or_default();
        (0..code.len()).all(|offset| match code[offset] {
            b'\n' | b'"' | b'\'' | b'`' | b'#' | b'/' | b'{' | b'<' | b'%' => false,
            b'c' => !code[offset..].starts_with(b"class"),
            b'd' => !code[offset..].starts_with(b"def"),
            b'f' => !code[offset..].starts_with(b"function"),
            b'l' => !code[offset..].starts_with(b"lambda"),
            _ => !matches!(code[offset..], [b'=', b'>', ..] | [b'-', b'-', ..] | [b'[', b'[' | b'=', ..]),
        })
    }

    fn assign(&mut self, node: Node<'_>) {
        let value = value_of(node);
        if value.is_some_and(|value| self.grammar.meaning(value) == Meaning::AnonymousFunction) {
            return self.define(node, Kind::Function);
        }
        let source = value.map_or("", |value| Span::from(value.byte_range()).of(self.text));
        let is_import = source.strip_prefix("require").is_some_and(|rest| rest.starts_with(['(', ' ', '"', '\'']));
        if !is_import && !matches!(node.kind(), "pair" | "field" | "assignment_expression") {
            self.define(node, Kind::Variable);
        }
    }

    fn define(&mut self, node: Node<'_>, mut kind: Kind) {
        let outer = self.scope_at(node);
        if outer.depth == MAX_DEPTH || outer.is_in_function && matches!(kind, Kind::Variable | Kind::Declaration) {
            return;
        }
        let Some(name) = name_of(node) else { return };
        if !name.has_parameters {
            match node.kind() {
                "field_declaration" => return,
                "declaration" => kind = Kind::Variable,
                _ => {}
            }
        }
        let range = name.node.byte_range();
        let written = Span::from(range.clone()).of(self.text);
        if written.len() > MAX_NAME_BYTES || !written.contains(char::is_alphabetic) {
            return;
        }
        // A query cannot have the marks of `#private` and `r#raw`. It reads the shell's `log::info` as an owner and a name.
        let prefix = written.rfind(['#', ':']).map_or(0, |at| at + 1);
        let prefix =
            if written[prefix..].starts_with(|c: char| c.is_alphabetic() || c == '_') && name.node.child_count() == 0 {
                prefix
            } else {
                0
            };
        let span = Span::from(range.start + prefix..range.end);
        let written_owner = written[..prefix].strip_suffix("::").map(|owner| range.start..range.start + owner.len());
        let (start_line, last_line) = lines_of(node);
        let preamble = self.preamble.take().filter(|(_, last)| last + 1 >= start_line);
        let earliest = self.syntax.definitions.last().map_or(1, |previous| previous.first_line);
        let owner =
            name.owner.map(|owner| owner.byte_range()).or(written_owner).filter(|owner| owner.len() <= MAX_NAME_BYTES);
        self.syntax.definitions.push(Definition {
            name: span,
            owner: owner.map_or(outer.owner, Span::from),
            first_line: preamble.map_or(start_line, |(first, _)| first).max(earliest),
            line: name.node.start_position().row as u32 + 1,
            last_line,
            kind,
            depth: outer.depth as u8,
        });
        let is_in_function = kind == Kind::Function || outer.is_in_function && kind != Kind::Type;
        self.scopes.push(Scope { end: node.end_byte(), owner: span, depth: outer.depth + 1, is_in_function });
    }

    fn scope_at(&mut self, node: Node<'_>) -> Scope {
        while self.scopes.pop_if(|scope| scope.end <= node.start_byte()).is_some() {}
        self.scopes.last().copied().unwrap_or_default()
    }

    fn extend_preamble(&mut self, node: Node<'_>) {
        let before = &self.text.as_bytes()[..node.start_byte().min(self.text.len())];
        // A comment after code is about that code.
        if before.iter().rfind(|byte| !matches!(byte, b' ' | b'\t')).is_some_and(|byte| *byte != b'\n') {
            return;
        }
        let (first, last) = lines_of(node);
        let continued = self.preamble.filter(|(_, end)| end + 1 >= first);
        self.preamble = Some((continued.map_or(first, |(start, _)| start), last));
    }
}

/// The node's first and last line. Some nodes include their line break, and end at the start of the next line.
fn lines_of(node: Node<'_>) -> (u32, u32) {
    let first = node.start_position().row as u32 + 1;
    let end = node.end_position();
    (first, first.max(end.row as u32 + u32::from(end.column > 0)))
}
