//! Finds where a name is defined and used. Names are compared as they are written, and types are not resolved.

use std::collections::HashSet;

use vantage_protocol::{CodeMatch, SymbolMatch};

use crate::corpus::File;
use crate::reader::Reader;
use crate::role::{Role, module_path};
use crate::search::{QualifiedName, match_at};
use crate::syntax::{Definition, Kind, Language};
use crate::terms::{Field, Splitter, Term, identifiers, is_identifier_part, is_same_name};

#[derive(Default)]
pub struct Symbol {
    pub definitions: Vec<CodeMatch>,
    /// The lines of code that use the name. Comments and strings do not count.
    pub references: Vec<CodeMatch>,
    /// Whether the limit cut either list.
    pub more: bool,
}

#[derive(Clone, Copy)]
pub struct FoundDefinition<'a> {
    pub file: &'a File,
    pub definition: &'a Definition,
}

impl<'a> Reader<'a> {
    /// `name` may start with its owner, as in `Store::open`. That narrows only the definitions. Source comes before
    /// tests in both lists.
    pub fn symbol(&self, name: &str, limit: usize) -> Symbol {
        let Some(name) = QualifiedName::parse(name) else { return Symbol::default() };
        let definitions = self.definitions(&name);
        let mut references = self.references(&name.name, limit + 1);
        let more = definitions.len() > limit || references.len() > limit;
        references.truncate(limit);
        let definitions = self.definition_matches(&definitions[..definitions.len().min(limit)]);
        Symbol { definitions, references, more }
    }

    /// The definitions whose names contain `part`, in any letter case. Names that start with it come first.
    pub fn complete(&self, part: &str, limit: usize) -> Vec<SymbolMatch> {
        let lower = part.to_lowercase();
        let mut found = Vec::new();
        let files = self.corpus.files().filter(|(_, file)| file.outline.names.to_lowercase().contains(&lower));
        for (_, file) in files {
            for definition in file.outline.definitions.iter().filter(|definition| definition.kind.defines()) {
                let name = file.outline.name(definition);
                if let Some(position) = name.to_lowercase().find(&lower) {
                    let order = (position > 0, file.role, !name.starts_with(part), name.len(), &file.path);
                    found.push((order, FoundDefinition { file, definition }));
                }
            }
        }
        found.sort_by(|a, b| a.0.cmp(&b.0));
        let permitted = found.into_iter().map(|(_, found)| found).filter(|found| self.permits(found.file));
        let describe = |FoundDefinition { file, definition }| SymbolMatch {
            name: file.outline.name(definition).into(),
            path: file.path.to_string(),
            line: definition.line,
            first_line: definition.first_line,
            last_line: definition.last_line,
        };
        permitted.take(limit).map(describe).collect()
    }

    /// Declarations count only if nothing defines the name.
    pub(crate) fn definitions(&self, name: &QualifiedName) -> Vec<FoundDefinition<'a>> {
        let mut found = Vec::new();
        for number in self.corpus.files_with(Term::name(&name.name).within(Field::Definition)) {
            let file = self.corpus.file(number);
            let is_named = |it: &&Definition| is_same_name(file.outline.name(it), &name.name);
            let named = file.outline.definitions.iter().filter(is_named);
            let named = named.filter(|definition| definition.kind != Kind::Implementation);
            found.extend(named.map(|definition| FoundDefinition { file, definition }));
        }
        found.retain(|it| name.owner.as_ref().is_none_or(|owner| it.belongs_to(owner)) && self.permits(it.file));
        if found.iter().any(|found| found.definition.kind.defines()) {
            found.retain(|found| found.definition.kind.defines());
        }
        found.sort_by_key(|it| (it.file.role, it.definition.kind, it.definition.depth, &it.file.path));
        found
    }

    pub(crate) fn definition_matches(&self, definitions: &[FoundDefinition<'_>]) -> Vec<CodeMatch> {
        let mut matches = Vec::new();
        for in_one_file in definitions.chunk_by(|a, b| a.file.path == b.file.path) {
            let Some(text) = self.text(in_one_file[0].file) else { continue };
            let lines: Vec<_> = text.lines().collect();
            for FoundDefinition { file, definition } in in_one_file {
                // Several definitions can share a line, so the line does not tell the symbol.
                let symbol = Some(file.outline.name(definition).into());
                let owner = Some(file.outline.owner(definition)).filter(|owner| !owner.is_empty()).map(Into::into);
                matches.push(CodeMatch { symbol, owner, ..match_at(file, &lines, definition.line, 0) });
            }
        }
        matches
    }

    fn references(&self, name: &str, limit: usize) -> Vec<CodeMatch> {
        let mut files: Vec<_> = self.files_naming(name, &mut Splitter::default()).collect();
        files.sort_by_key(|file| (file.role, &file.path));
        let mut references = Vec::new();
        for file in files.into_iter().filter(|file| !matches!(file.role, Role::Document | Role::Other)) {
            if references.len() >= limit {
                break;
            }
            let Some(text) = self.permits(file).then(|| self.text(file)).flatten() else { continue };
            let mut offsets = offsets_of(name, &text);
            if offsets.is_empty() || file.role != Role::Source && Language::of(&file.path, &text).is_none() {
                continue;
            }
            let syntax = self.cache.syntax(&file.path, &text);
            let defining = syntax.definitions.iter().filter(|definition| definition.kind.defines());
            let defined_at: HashSet<_> = defining.map(|definition| definition.name.start as usize).collect();
            offsets.retain(|offset| !syntax.is_prose(*offset) && !defined_at.contains(offset));
            let breaks: Vec<_> = text.match_indices('\n').map(|(offset, _)| offset).collect();
            let mut numbers: Vec<_> = offsets.iter().map(|offset| breaks.partition_point(|at| at < offset)).collect();
            numbers.dedup();
            let lines: Vec<_> = text.lines().collect();
            let wanted = numbers.into_iter().take(limit - references.len());
            let show = |index: usize| match_at(file, &lines, index as u32 + 1, lines[index].find(name).unwrap_or(0));
            references.extend(wanted.map(show));
        }
        references
    }

    /// Every file that has the name, and some that only have a similar name.
    pub(crate) fn files_naming(&self, name: &str, splitter: &mut Splitter) -> impl Iterator<Item = &'a File> + use<'a> {
        let corpus = self.corpus;
        let longest = identifiers(name).map(|(_, identifier)| identifier).max_by_key(|identifier| identifier.len());
        let term = longest.and_then(|identifier| splitter.split(identifier).last().copied());
        term.map(|term| corpus.files_with(term)).unwrap_or_default().into_iter().map(|number| corpus.file(number))
    }
}

impl FoundDefinition<'_> {
    /// Whether `owner` is the name of the definition's type, module or folder.
    pub fn belongs_to(&self, owner: &str) -> bool {
        self.owners().any(|own| is_same_name(own, owner))
    }

    pub fn owners(&self) -> impl Iterator<Item = &str> {
        let owner = self.file.outline.owner(self.definition).rsplit(['.', ':']).next();
        owner.filter(|owner| !owner.is_empty()).into_iter().chain(module_path(&self.file.path).rsplit('/').take(2))
    }
}

/// The offsets at which the whole name stands in the text.
fn offsets_of(name: &str, text: &str) -> Vec<usize> {
    if !name.is_ascii() {
        return identifiers(text).filter(|(_, found)| is_same_name(found, name)).map(|(offset, _)| offset).collect();
    }
    let is_whole = |offset: &usize| {
        !text[..*offset].ends_with(is_identifier_part) && !text[offset + name.len()..].starts_with(is_identifier_part)
    };
    text.match_indices(name).map(|(offset, _)| offset).filter(is_whole).collect()
}
