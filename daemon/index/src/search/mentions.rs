//! Finds the files that a query names: by a path, by a module's name such as `a.b.c`, or in a stack trace.

use super::report::Part;
use crate::corpus::Corpus;
use crate::role::module_path;
use crate::terms::{Field, Term, is_identifier_part};

/// Only the end of a longer path is compared.
const MAX_PARTS: usize = 12;

pub struct Mention {
    /// The names between the separators. A file's extension is one of them.
    parts: Vec<String>,
    pub line: Option<u32>,
    pub is_frame: bool,
}

/// The files that fit a mention best.
pub struct Resolved {
    pub files: Vec<u32>,
    /// From 0 to 1.
    pub certainty: f32,
}

pub fn mentions_in(line: &str, part: Part) -> impl Iterator<Item = Mention> {
    let is_path_part = |c: char| is_identifier_part(c) || "./\\-:".contains(c);
    // Java names the file twice, and only the class has the folders.
    let java_frame = line.split_once('(').filter(|(_, file)| part == Part::Trace && file.contains(".java:"));
    let mut offset = 0;
    java_frame.map_or(line, |(class, _)| class).split_inclusive(move |c| !is_path_part(c)).filter_map(move |piece| {
        let start = offset;
        offset += piece.len();
        let word = piece.trim_end_matches(|c| !is_identifier_part(c));
        let length = word.match_indices(':').map(|(at, _)| at).find(|at| number_at(&word[at + 1..]).is_some());
        let (path, rest) = line[start..].split_at(length.unwrap_or(word.len()));
        let parts: Vec<_> = path.split(['.', '/', '\\', ':']).filter(|part| !part.is_empty()).collect();
        let rest = java_frame.map_or(rest, |(_, file)| file.trim_start_matches(|c| c != ':'));
        let line = [":", "\", line ", "#L", "("].iter().find_map(|lead| number_at(rest.strip_prefix(lead)?));
        (parts.len() > 1).then(|| Mention {
            parts: parts[parts.len().saturating_sub(MAX_PARTS)..].iter().map(|part| (*part).into()).collect(),
            line,
            is_frame: part == Part::Trace && (line.is_some() || path.contains(['/', '\\'])),
        })
    })
}

fn number_at(text: &str) -> Option<u32> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

impl Mention {
    /// Python prints the innermost frame last. Other languages print it first.
    pub fn is_python(&self) -> bool {
        self.parts.last().is_some_and(|extension| extension.starts_with("py"))
    }

    pub fn resolve(&self, corpus: &Corpus) -> Option<Resolved> {
        let mut best = Resolved { files: Vec::new(), certainty: 0.0 };
        for (index, name) in self.parts.iter().enumerate() {
            for file in corpus.files_with(Term::name(name).within(Field::Module)) {
                let certainty = self.fit(index, &corpus.file(file).path);
                if certainty > best.certainty {
                    best = Resolved { files: vec![file], certainty };
                } else if certainty == best.certainty {
                    best.files.push(file);
                }
            }
        }
        (best.certainty > 0.0).then_some(best)
    }

    /// How well the file fits, given that the part at `index` is the name of the file's module.
    fn fit(&self, index: usize, path: &str) -> f32 {
        let module = module_path(path);
        let (leading, trailing) = self.parts.split_at(index + 1);
        let matched = leading.iter().rev().zip(module.rsplit('/')).take_while(|(a, b)| a == b).count();
        let is_whole = matched == leading.len() || matched == module.split('/').count();
        let ending = path[module.len()..].split(['/', '.']).filter(|part| !part.is_empty());
        let has_ending = !trailing.is_empty() && ending.eq(trailing);
        match (has_ending, matched) {
            (_, 0) => 0.0,
            (true, 1) if !is_whole => 0.2,
            (true, _) => 0.9 + 0.1 * matched as f32 / MAX_PARTS as f32,
            (false, 1) => 0.0,
            // The mention is a longer path, and this file only stands for one of its folders.
            (false, _) if trailing.len() > 2 || path.len() > module.len() + 5 && !trailing.is_empty() => 0.1,
            (false, _) => 0.6 + 0.1 * matched as f32 / MAX_PARTS as f32,
        }
    }
}
