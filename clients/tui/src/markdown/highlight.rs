//! Colours code with the grammars of the code index.
//!
//! A token's style follows from the name of its node. The grammars' highlight queries are not used, because compiling
//! one takes longer than drawing a whole answer.

use std::ops::Range;

use ratatui_core::style::Style;
use tree_sitter::{Node, Parser, TreeCursor};
use vantage_index::Language;

use crate::text::{Line, span};
use crate::theme::{CONSTANT, FUNCTION, KEYWORD, MUTED, PLAIN, STRING, TYPE};

/// Longer code is not coloured, since parsing it would delay the screen.
const MAX_BYTES: usize = 200_000;

/// Returns one styled line for each line of `code`. `info` is the text after the opening fence.
pub fn highlight(info: &str, code: &str) -> Vec<Line> {
    let tokens = language(info).filter(|_| code.len() <= MAX_BYTES).and_then(|language| tokens(language, code));
    let mut lines = vec![Line::default()];
    let mut add = |text: &str, style| {
        for (index, piece) in text.split('\n').enumerate() {
            if index > 0 {
                lines.push(Line::default());
            }
            if let Some(line) = lines.last_mut().filter(|_| !piece.is_empty()) {
                line.spans.push(span(piece, style));
            }
        }
    };
    let mut done = 0;
    for (range, style) in tokens.unwrap_or_default() {
        if let (Some(gap), Some(token)) = (code.get(done..range.start), code.get(range.clone())) {
            add(gap, PLAIN);
            add(token, style);
            done = range.end;
        }
    }
    add(&code[done..], PLAIN);
    lines.pop_if(|last| last.spans.is_empty());
    lines
}

fn language(info: &str) -> Option<Language> {
    let name = info.split([' ', ',', ':']).next()?.to_ascii_lowercase();
    let extension = match &*name {
        "rust" => "rs",
        "python" | "python3" => "py",
        "ruby" => "rb",
        "golang" => "go",
        "c++" => "cpp",
        "shell" => "sh",
        "typescript" => "ts",
        "javascript" | "json" | "jsonc" => "js",
        other => other,
    };
    Language::of(&format!("code.{extension}"), "")
}

/// Returns the tokens that have a style, in order.
fn tokens(language: Language, code: &str) -> Option<Vec<(Range<usize>, Style)>> {
    let mut parser = Parser::new();
    parser.set_language(language.parser_language()).ok()?;
    let tree = parser.parse(code, None)?;
    let mut cursor = tree.walk();
    let mut parents = Vec::new();
    let mut tokens = Vec::new();
    loop {
        let node = cursor.node();
        if let Some(style) = style_of(&cursor, parents.last()) {
            tokens.push((node.byte_range(), style));
        } else if cursor.goto_first_child() {
            parents.push(node);
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return Some(tokens);
            }
            parents.pop();
        }
    }
}

fn style_of(cursor: &TreeCursor, parent: Option<&Node>) -> Option<Style> {
    let node = cursor.node();
    let kind = node.kind();
    if !node.is_named() {
        let is_word = kind.len() > 1 && kind.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'#');
        return is_word.then_some(KEYWORD);
    }
    let names_function = || {
        let parent = parent.map_or("", |parent| parent.kind());
        matches!(cursor.field_name(), Some("name" | "function" | "method" | "macro" | "declarator"))
            && ["function", "method", "call", "macro"].iter().any(|word| parent.contains(word))
    };
    match kind {
        "integer"
        | "float"
        | "number"
        | "number_literal"
        | "integer_literal"
        | "float_literal"
        | "int_literal"
        | "decimal_integer_literal"
        | "decimal_floating_point_literal"
        | "boolean_literal"
        | "true"
        | "false"
        | "nil"
        | "null"
        | "none"
        | "null_literal"
        | "undefined" => Some(CONSTANT),
        "type_identifier" | "primitive_type" | "predefined_type" | "constant" => Some(TYPE),
        "mutable_specifier" | "self" | "this" | "super" | "crate" => Some(KEYWORD),
        "command_name" => Some(FUNCTION),
        "identifier" | "property_identifier" | "field_identifier" if names_function() => Some(FUNCTION),
        "char_literal" | "rune_literal" | "character_literal" | "heredoc_body" => Some(STRING),
        _ if kind.contains("comment") => Some(MUTED),
        _ if kind.contains("string") => Some(STRING),
        _ => None,
    }
}
