//! A short map of a project: the files that match a request, and the files that the rest of the code uses most.

use std::collections::{HashMap, HashSet};

use crate::corpus::File;
use crate::reader::Reader;
use crate::role::Role;
use crate::syntax::{Definition, Kind};
use crate::terms::{Field, Splitter, Term};

const NAMES_PER_FILE: usize = 6;
/// A name of one word, such as `open`, is also in many files that do not mean this definition.
const ONE_WORD_SHARE: f32 = 0.2;

pub struct ProjectMap {
    /// The best match first.
    pub matching: Vec<MappedFile>,
    /// The most used first. No file is in both lists.
    pub central: Vec<MappedFile>,
}

pub struct MappedFile {
    pub path: String,
    /// The file's most used names and their lines, in the order of the file.
    pub names: Vec<(String, u32)>,
}

impl Reader<'_> {
    pub fn map(&self, request: &str, matching_files: usize, central_files: usize) -> ProjectMap {
        let mut usage = Usage { reader: self, splitter: Splitter::default(), known: HashMap::new() };
        let ranked = self.rank_files(request).map(|number| self.corpus.file(number));
        let matching: Vec<_> = ranked.filter(|file| self.permits(file)).take(matching_files).collect();

        let sources = self.corpus.files().map(|(_, file)| file).filter(|file| file.role == Role::Source);
        let others = sources.filter(|file| matching.iter().all(|it| it.path != file.path));
        let mut central: Vec<(f32, &File)> =
            others.map(|file| (usage.most_used(file).iter().map(|(uses, _)| uses).sum(), file)).collect();
        central.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.path.cmp(&b.1.path)));
        let central = central.into_iter().map(|(_, file)| file).filter(|file| self.permits(file)).take(central_files);
        ProjectMap {
            matching: matching.into_iter().map(|file| usage.describe(file)).collect(),
            central: central.map(|file| usage.describe(file)).collect(),
        }
    }
}

struct Usage<'a> {
    reader: &'a Reader<'a>,
    splitter: Splitter,
    known: HashMap<&'a str, f32>,
}

impl<'a> Usage<'a> {
    fn describe(&mut self, file: &'a File) -> MappedFile {
        let mut definitions: Vec<_> = self.most_used(file).into_iter().map(|(_, definition)| definition).collect();
        definitions.sort_by_key(|definition| definition.line);
        let names = definitions.into_iter().map(|it| (file.outline.name(it).into(), it.line)).collect();
        MappedFile { path: file.path.to_string(), names }
    }

    fn most_used(&mut self, file: &'a File) -> Vec<(f32, &'a Definition)> {
        let is_listed = |it: &&Definition| matches!(it.kind, Kind::Type | Kind::Function) && it.depth < 2;
        let definitions = file.outline.definitions.iter().filter(is_listed);
        let mut used: Vec<_> = definitions.map(|it| (self.of(file.outline.name(it)), it)).collect();
        used.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut names = HashSet::new();
        used.retain(|(_, definition)| names.insert(file.outline.name(definition)));
        used.truncate(NAMES_PER_FILE);
        used
    }

    /// Grows with the number of other files that have the name. The files that define the name share that number.
    fn of(&mut self, name: &'a str) -> f32 {
        *self.known.entry(name).or_insert_with(|| {
            let defining = self.reader.corpus.files_with(Term::name(name).within(Field::Definition)).len().max(1);
            let naming = self.reader.files_naming(name, &mut self.splitter).count();
            let share = if self.splitter.split(name).len() > 1 { 1.0 } else { ONE_WORD_SHARE };
            share * (naming.saturating_sub(defining) as f32 / defining as f32).sqrt()
        })
    }
}
