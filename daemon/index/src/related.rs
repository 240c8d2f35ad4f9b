//! Finds the definitions that some lines of code use, so that a model can explain those lines without looking them up.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use crate::reader::Reader;
use crate::role::Role;
use crate::search::QualifiedName;
use crate::symbols::FoundDefinition;
use crate::syntax::{Kind, Language, Syntax};
use crate::terms::identifiers;

const MAX_NAMES: usize = 200;
const MAX_FUNCTION_LINES: usize = 60;
const MAX_OTHER_LINES: usize = 25;
/// A name with more likely definitions than this is left out, since a wrong definition would mislead the model.
const MAX_CANDIDATES: usize = 2;
/// A comment that is longer than this is left out of its definition.
const MAX_COMMENT_LINES: u32 = 15;

pub struct Selection {
    /// From the workspace's root.
    pub path: String,
    /// The whole file.
    pub text: std::sync::Arc<str>,
    pub lines: RangeInclusive<u32>,
    /// The lines that the model sees anyway.
    pub shown: RangeInclusive<u32>,
}

/// The start of a definition, or all of it.
pub struct Excerpt {
    pub path: String,
    pub first_line: u32,
    pub lines: Vec<String>,
    /// The last line of the whole definition.
    pub last_line: u32,
}

/// A name in the selection.
struct Use<'a> {
    name: &'a str,
    /// The name follows `.`, `:` or `->`.
    is_member: bool,
    /// The identifier before that sign.
    qualifier: Option<&'a str>,
    is_called: bool,
}

impl<'a> Reader<'a> {
    /// The definitions in the order of their first use. Their lines have at most `budget` bytes.
    pub fn definitions_used_by(&self, selection: &Selection, mut budget: usize) -> Vec<Excerpt> {
        let words: HashSet<_> = identifiers(&selection.text).map(|(_, word)| word).collect();
        let mut excerpts: Vec<Excerpt> = Vec::new();
        for used in uses(selection) {
            for FoundDefinition { file, definition } in self.likely_definitions(&used, selection, &words) {
                let is_here = *file.path == selection.path;
                let is_sent = |it: &Excerpt| {
                    *it.path == *file.path
                        && (it.first_line..it.first_line + it.lines.len() as u32).contains(&definition.line)
                };
                let is_shown = selection.shown.contains(&definition.line)
                    && (selection.shown.contains(&definition.last_line) || selection.lines.contains(&definition.line));
                if is_here && is_shown || excerpts.iter().any(is_sent) {
                    continue;
                }
                let Some(text) = self.text(file) else { continue };
                let has_long_comment = definition.line.saturating_sub(definition.first_line) > MAX_COMMENT_LINES;
                let first_line = if has_long_comment { definition.line } else { definition.first_line };
                let most = if definition.kind == Kind::Function { MAX_FUNCTION_LINES } else { MAX_OTHER_LINES };
                let all = text.lines().take(definition.last_line as usize).skip(first_line as usize - 1);
                let lines: Vec<String> = all.take(most).map(crate::reader::preview).collect();
                if let Some(left) = budget.checked_sub(lines.iter().map(|line| line.len() + 1).sum()) {
                    budget = left;
                    let path = file.path.to_string();
                    excerpts.push(Excerpt { path, first_line, lines, last_line: definition.last_line });
                }
            }
        }
        excerpts
    }

    /// `words` has every identifier of the selection's file, and so the names of the modules that the file imports.
    fn likely_definitions(
        &self,
        used: &Use<'_>,
        selection: &Selection,
        words: &HashSet<&str>,
    ) -> Vec<FoundDefinition<'a>> {
        let mut found = self.definitions(&QualifiedName { owner: None, name: used.name.into() });
        let language = Language::of(&selection.path, &selection.text).map(family);
        let is_here = |it: &FoundDefinition<'_>| *it.file.path == selection.path;
        let is_imported = |it: &FoundDefinition<'_>| it.owners().any(|owner| words.contains(owner));
        // A short name such as `len` or `result` is more often a library's or a local variable's.
        let is_distinctive = used.name.contains(|c: char| c == '_' || c.is_uppercase());
        found.retain(|it| {
            let is_usable = it.definition.kind != Kind::Module
                && (is_here(it) || Language::of(&it.file.path, "").map(family) == language)
                && (used.is_called || is_distinctive || it.definition.depth == 0);
            is_usable && (is_here(it) || is_distinctive || is_imported(it) || used.is_called && !used.is_member)
        });
        let preferences: [&dyn Fn(&FoundDefinition<'_>) -> bool; 5] = [
            &|it| used.qualifier.is_some_and(|qualifier| it.belongs_to(qualifier)),
            &is_here,
            &|it| it.file.role == Role::Source,
            &is_imported,
            &|it| used.is_member == (it.definition.depth > 0),
        ];
        for is_preferred in preferences {
            if found.iter().any(is_preferred) {
                found.retain(is_preferred);
            }
        }
        if found.len() > MAX_CANDIDATES { Vec::new() } else { found }
    }
}

/// The distinct names in the selected code. Comments and strings are skipped.
fn uses(selection: &Selection) -> Vec<Use<'_>> {
    let text = &*selection.text;
    let language = Language::of(&selection.path, text).filter(|_| text.len() <= crate::files::CODE_BYTES as usize);
    let syntax = language.and_then(|language| Syntax::parse(language, text)).unwrap_or_default();
    let offset_after = |lines: u32| text.split_inclusive('\n').take(lines as usize).map(str::len).sum::<usize>();
    let start = offset_after(selection.lines.start().saturating_sub(1));
    let code = &text[start..offset_after(*selection.lines.end()).max(start)];
    let mut seen = HashSet::new();
    let in_code = identifiers(code).filter(|(offset, _)| !syntax.is_prose(start + offset));
    let uses = in_code.map(|(offset, name)| {
        let before = ["::", "->", ".", ":"].iter().find_map(|sign| code[..offset].strip_suffix(sign));
        let qualifier = before.and_then(|before| before.rsplit(|c| !crate::terms::is_identifier_part(c)).next());
        let is_called = code[offset + name.len()..].starts_with(['(', '!']);
        Use { name, is_member: before.is_some(), qualifier, is_called }
    });
    uses.filter(|used| seen.insert((used.name, used.qualifier))).take(MAX_NAMES).collect()
}

/// Code in one language of a family can use definitions in another.
fn family(language: Language) -> Language {
    match language {
        Language::C => Language::Cpp,
        Language::Tsx => Language::TypeScript,
        other => other,
    }
}
