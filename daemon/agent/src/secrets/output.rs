//! Prepares the output of a tool or a program for a model. Text from files that the model may not see is left out, and
//! secrets are masked.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use vantage_secrets::has_random_word;

use crate::RunContext;
use crate::message::PatchFilter;

const LONGEST_PATH: usize = 1024;
/// Past this many different names at the start of lines, a name is judged without checking that its file exists.
const MAX_CHECKED_NAMES: usize = 4000;
/// At most this many files are read to recognise the parts of keys in one output.
const MAX_READ_FILES: usize = 32;

pub struct ScreenedOutput {
    pub text: String,
    /// The files whose text the output still has, or may have.
    pub quoted: Vec<PathBuf>,
    /// The files whose text was left out.
    pub withheld: Vec<PathBuf>,
}

/// The file whose name starts a line, as in grep's output.
#[derive(Clone)]
struct LineSource {
    path: PathBuf,
    is_hidden: bool,
}

impl ScreenedOutput {
    /// Relative paths in `text` start at `folder`. `named` has the paths that the call named. This function blocks.
    pub fn of(text: &str, folder: &Path, named: &[PathBuf], run_context: &RunContext) -> Self {
        let workspace = &run_context.workspace;
        let mut patches = PatchFilter::new(run_context);
        let text = patches.remove_hidden(text);
        let mut quoted: BTreeSet<_> = patches.shown.into_iter().collect();
        let mut withheld: Vec<_> = patches.withheld.iter().map(|path| workspace.place(path).real).collect();
        let named: Vec<_> = named.iter().filter(|path| path.is_file()).map(|path| workspace.place(path).real).collect();

        let mut sources = HashMap::new();
        let mut may_hold_keys = BTreeSet::new();
        let mut has_random_words = false;
        let mut kept = String::with_capacity(text.len());
        for line in text.split_inclusive('\n') {
            let source = possible_names(line).find_map(|name| {
                let checks_file = sources.len() < MAX_CHECKED_NAMES;
                sources.entry(name).or_insert_with(|| LineSource::of(name, folder, checks_file, run_context)).clone()
            });
            match source {
                Some(LineSource { path, is_hidden: true }) => {
                    if !withheld.contains(&path) {
                        kept += &format!("[The lines from {} are withheld.]\n", workspace.show(&path));
                        withheld.push(path);
                    }
                    continue;
                }
                Some(LineSource { path, .. }) => {
                    if has_random_word(line) || vantage_policy::is_secret(&path) {
                        may_hold_keys.insert(path.clone());
                    }
                    quoted.insert(path);
                }
                None => has_random_words = has_random_words || has_random_word(line),
            }
            kept.push_str(line);
        }

        // The output may have the middle of a key, which is recognised only in the whole file.
        let named_with_keys = named.iter().filter(|path| has_random_words || vantage_policy::is_secret(path));
        let secrets = &run_context.agent.secrets;
        for path in named_with_keys.chain(&may_hold_keys).take(MAX_READ_FILES) {
            secrets.versions.learn_any_file(path, &workspace.show(path), &secrets.filter);
        }
        secrets.filter.mask_in_place(&mut kept);
        quoted.extend(named);
        let quoted = quoted.into_iter().filter(|path| !run_context.gate.hides(path)).collect();
        Self { text: kept, quoted, withheld }
    }
}

impl LineSource {
    fn of(name: &str, folder: &Path, checks_file: bool, run_context: &RunContext) -> Option<Self> {
        let named = folder.join(name);
        if !checks_file {
            return run_context.gate.hides_by_rule(&named).then_some(Self { path: named, is_hidden: true });
        }
        let path = named.canonicalize().ok().filter(|real| real.is_file())?;
        Some(Self { is_hidden: run_context.gate.hides_by_rule(&path), path })
    }
}

/// Returns the possible file names in a line of the form `path:12:text`, `path:text` or `path-12-text`.
fn possible_names(line: &str) -> impl Iterator<Item = &str> {
    // Most lines are code, which is indented or has a line number and a tab. Skipping them avoids disk access.
    let start = line[..line.floor_char_boundary(LONGEST_PATH)].split('\t').next();
    let start = start.filter(|start| !start.starts_with(' ')).unwrap_or_default();
    let is_numbered = |rest: &str| rest.split_once('-').is_some_and(|(number, _)| number.parse::<u32>().is_ok());
    let context = start.match_indices('-').filter(move |(at, _)| is_numbered(&start[at + 1..])).take(4);
    start.find(':').into_iter().chain(context.map(|(at, _)| at)).map(|end| &start[..end])
}
