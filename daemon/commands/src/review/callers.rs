//! Finds the code that uses the changed definitions, in the version under review.
//!
//! The code index cannot answer this, since it knows only the working tree. A use is a mention of the name outside
//! comments and strings, in a file of the same language. Calls come before other uses, and rare names before common ones.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::Write;
use std::ops::RangeInclusive;
use std::path::Path;

use vantage_index::{Language, ParsedSource, Role, module_path};
use vantage_protocol::Side;
use vantage_workspace::blocking;
use vantage_workspace::git::{Pattern, SearchHit};

use super::passages::{ChangedDefinition, FileChange};
use super::versions::Versions;
use crate::location::Lines;

const NAMES_PER_SEARCH: usize = 500;
const NAME_LIMIT: usize = 4000;
/// A name that is mentioned in more files is common. A use of it counts only in a file that names its type or module.
const COMMON_NAME_FILES: usize = 12;
const FILES_PER_NAME: usize = 24;
const USES_PER_NAME: usize = 8;
/// A longer caller is shown only around the use.
const CALLER_LINES: usize = 40;
const NEARBY_LINES: usize = 8;
const LINE_BYTES: usize = 300;

/// The lines that mention each changed name, by name and then by file.
#[derive(Default)]
pub struct Mentions(HashMap<String, BTreeMap<String, FileMentions>>);

#[derive(Default)]
struct FileMentions {
    lines: Vec<usize>,
    has_call: bool,
}

/// How a line uses a name. The kind that says most about a change comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum UseKind {
    Call,
    /// The name follows an object or a type, as in `pool.worker`.
    Member,
    Plain,
}

/// The lines of one file that are to be shown.
type Excerpts = BTreeMap<String, BTreeSet<usize>>;

impl Mentions {
    /// A failed search finds nothing. The model can still search for itself.
    pub async fn find(versions: &Versions, files: &[FileChange]) -> Self {
        let names = files.iter().flat_map(|file| &file.definitions).map(|it| it.name.as_str());
        let names: BTreeSet<_> = names.filter(|name| name.len() > 1 && name.chars().all(is_name_character)).collect();
        let names: Vec<_> = names.into_iter().take(NAME_LIMIT).collect();
        let mut mentions = Self::default();
        for names in names.chunks(NAMES_PER_SEARCH) {
            let hits = versions.diff.search(Pattern::Names(names), Side::Right, None).await.unwrap_or_default();
            let names: HashSet<String> = names.iter().map(|name| (*name).into()).collect();
            mentions.0.extend(blocking(move || Self::group(hits, &names)).await.0);
        }
        mentions
    }

    /// The files that mention a definition of this file by a name that is not common.
    pub fn users_of<'a>(&'a self, file: &'a FileChange) -> impl Iterator<Item = &'a str> {
        let by_name = file.definitions.iter().filter_map(|definition| self.0.get(&definition.name));
        by_name.filter(|files| files.len() <= COMMON_NAME_FILES).flat_map(|files| files.keys().map(String::as_str))
    }

    /// Shows the uses of the definitions in `files`, in about `budget` bytes. Lines that `is_shown` are left out.
    pub async fn describe(
        &self,
        versions: &Versions,
        files: &[&FileChange],
        is_shown: impl Fn(&str, usize) -> bool,
        mut budget: usize,
    ) -> String {
        let mut uses = Vec::new();
        for file in files {
            for definition in file.definitions.iter().filter(|definition| !definition.is_new) {
                uses.push((&definition.name, self.uses(versions, &file.path, definition, &is_shown).await));
            }
        }
        uses.sort_by_key(|(name, _)| self.0.get(*name).map(BTreeMap::len));
        // Every name gets its first use shown before any name gets its second.
        let mut excerpts = Excerpts::new();
        let mut unshown = BTreeSet::new();
        for rank in 0..=USES_PER_NAME {
            for (name, places) in &uses {
                let Some((path, range)) = places.get(rank) else { continue };
                let Ok(lines) = versions.lines_of_listed(path, Side::Right).await else { continue };
                let is_new = |line: &usize| !excerpts.get(path).is_some_and(|shown| shown.contains(line));
                let cost = path.len() + range.clone().filter(is_new).map(|line| row(&lines, line).len()).sum::<usize>();
                if rank == USES_PER_NAME || cost > budget {
                    unshown.insert(name.as_str());
                    continue;
                }
                budget -= cost;
                excerpts.entry(path.clone()).or_default().extend(range.clone().filter(|line| !is_shown(path, *line)));
            }
        }
        let mut text = render(versions, excerpts).await;
        if !unshown.is_empty() {
            let names: Vec<_> = unshown.into_iter().take(30).collect();
            let _ = writeln!(text, "[These have more uses, which search_version finds: {}]", names.join(", "));
        }
        text
    }

    fn group(hits: Vec<SearchHit>, names: &HashSet<String>) -> Self {
        let mut mentions = Self::default();
        for SearchHit { path, line, text } in hits.iter().filter(|hit| Language::of(&hit.path, "").is_some()) {
            for name in text.split(|c| !is_name_character(c)).filter(|word| names.contains(*word)) {
                let file = mentions.0.entry(name.into()).or_default().entry(path.clone()).or_default();
                if file.lines.last() != Some(line) {
                    file.lines.push(*line);
                    file.has_call |= uses_in(text, name).any(|(_, kind)| kind == UseKind::Call);
                }
            }
        }
        mentions
    }

    /// The file and the lines of each use, with the most relevant first.
    async fn uses(
        &self,
        versions: &Versions,
        home: &str,
        ChangedDefinition { name, owner, is_function, .. }: &ChangedDefinition,
        is_shown: &impl Fn(&str, usize) -> bool,
    ) -> Vec<(String, RangeInclusive<usize>)> {
        let Some(files) = self.0.get(name) else { return Vec::new() };
        let is_common = files.len() > COMMON_NAME_FILES;
        let module = module_path(home).rsplit('/').next().unwrap_or_default();
        let mut files: Vec<_> = files.iter().filter(|(path, _)| family(path) == family(home)).collect();
        // Where a call needs brackets, a method's bare name is some variable.
        let needs_brackets = !matches!(family(home), Some(Language::Ruby | Language::Shell));
        let skips_plain = *is_function && needs_brackets && (is_common || !owner.is_empty());
        files.sort_by_cached_key(|(path, file)| {
            let shared_folders = Path::new(path).iter().zip(Path::new(home)).take_while(|(a, b)| a == b).count();
            (!file.has_call, Role::of(path, ""), std::cmp::Reverse(shared_folders))
        });
        let mut by_file = Vec::new();
        for (path, FileMentions { lines: numbers, .. }) in files.into_iter().take(FILES_PER_NAME) {
            if by_file.len() > USES_PER_NAME || numbers.iter().all(|line| is_shown(path, *line)) {
                continue;
            }
            let Ok(lines) = versions.lines_of_listed(path, Side::Right).await else { continue };
            let names_home =
                |(_, line): (usize, &str)| line.contains(module) || owner.len() > 1 && line.contains(owner);
            if is_common && path != home && !lines.numbered().any(names_home) {
                continue;
            }
            let Some(source) = versions.parsed(path, Side::Right).await else { continue };
            let numbers: Vec<_> = numbers.iter().copied().filter(|line| !is_shown(path, *line)).collect();
            let found = in_code(&lines, &source, name, &numbers);
            let found = found.filter(|(_, kind)| !skips_plain || *kind != UseKind::Plain);
            let mut ranges: Vec<_> = found.map(|(line, kind)| (kind, caller(&source, line))).collect();
            // An import says little, so the uses inside functions come first.
            ranges.sort_by_key(|(kind, range)| (*kind, range.start() == range.end()));
            let mut listed = HashSet::new();
            ranges.retain(|(_, range)| listed.insert(range.clone()));
            by_file.extend((!ranges.is_empty()).then_some((path, ranges)));
        }
        let ranked = (0..=USES_PER_NAME).flat_map(|rank| {
            by_file.iter().filter_map(move |(path, ranges)| Some(((*path).clone(), ranges.get(rank)?.clone())))
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_by_key(|(_, (kind, _))| *kind);
        ranked.into_iter().take(USES_PER_NAME + 1).map(|(path, (_, range))| (path, range)).collect()
    }
}

/// The lines among `numbers` that have the name in their code, and do not define it.
fn in_code<'a>(
    lines: &'a Lines,
    source: &'a ParsedSource,
    name: &'a str,
    numbers: &'a [usize],
) -> impl Iterator<Item = (usize, UseKind)> {
    let mut next_offset = 0;
    lines.numbered().filter_map(move |(number, text)| {
        let offset = next_offset;
        next_offset += text.len() + 1;
        numbers.binary_search(&number).ok()?;
        let defines = source.around(number).any(|it| it.line == number && it.name == name);
        let kinds = uses_in(text, name).filter(|(at, _)| !source.is_prose(offset + at)).map(|(_, kind)| kind);
        Some((number, kinds.min().filter(|_| !defines)?))
    })
}

/// The position and the kind of each occurrence of `name` as a whole word.
fn uses_in<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = (usize, UseKind)> {
    text.match_indices(name).filter_map(move |(at, _)| {
        let before = &text[..at];
        let after = &text[at + name.len()..];
        if before.ends_with(is_name_character) || after.starts_with(is_name_character) {
            None
        } else if after.trim_start().starts_with('(') || after.starts_with("::<") {
            Some((at, UseKind::Call))
        } else if before.ends_with(['.', ':']) || before.ends_with("->") {
            Some((at, UseKind::Member))
        } else {
            Some((at, UseKind::Plain))
        }
    })
}

/// The lines to show for a use at `line`.
fn caller(source: &ParsedSource, line: usize) -> RangeInclusive<usize> {
    match source.around(line).rfind(|it| it.is_function) {
        Some(function) if function.lines.end() - function.line < CALLER_LINES => {
            function.line.min(line)..=*function.lines.end()
        }
        Some(function) => {
            line.saturating_sub(NEARBY_LINES).max(*function.lines.start())
                ..=(line + NEARBY_LINES).min(*function.lines.end())
        }
        None => line..=line,
    }
}

async fn render(versions: &Versions, excerpts: Excerpts) -> String {
    let mut text = String::new();
    for (path, numbers) in excerpts {
        let Ok(lines) = versions.lines_of_listed(&path, Side::Right).await else { continue };
        let _ = writeln!(text, "=== {path}");
        for number in &numbers {
            if !numbers.contains(&(number - 1)) {
                text += "@@\n";
            }
            text += &row(&lines, *number);
        }
    }
    text
}

/// A line with its number. A very long line is left out, since a cut could go through a secret.
pub fn row(lines: &Lines, number: usize) -> String {
    match lines.get(number) {
        Some(line) if line.len() > LINE_BYTES => format!("{number}\t[a line of {} bytes]\n", line.len()),
        Some(line) => format!("{number}\t{line}\n"),
        None => String::new(),
    }
}

/// Files of one family can use each other's definitions.
fn family(path: &str) -> Option<Language> {
    Language::of(path, "").map(|language| match language {
        Language::C => Language::Cpp,
        Language::Tsx => Language::TypeScript,
        other => other,
    })
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}
