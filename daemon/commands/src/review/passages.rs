//! Turns each changed file into passages: its changed lines, with the whole functions around them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

use vantage_index::ParsedSource;
use vantage_protocol::{LeftOut, Problem, Side};
use vantage_secrets::Filter;
use vantage_workspace::git::{ChangedFile, Hunk, PatchLine};
use vantage_workspace::{blocking, digest};

use super::generated;
use super::unseen_source::{hides_source, is_source_with_nul};
use super::versions::Versions;
use crate::location::Lines;

const PATCH_LIMIT: usize = 1 << 20;
/// A longer function is not shown whole.
const FUNCTION_LINES: usize = 400;
/// The same limit for a type or a constant.
const DEFINITION_LINES: usize = 60;
/// How many lines are shown on each side of a change that is in no such definition.
const NEARBY_LINES: usize = 15;
/// How much is shown of a line that fits in no request.
const CUT_LINE_BYTES: usize = 200;

#[derive(Default)]
pub struct Changes {
    pub files: Vec<FileChange>,
    pub left_out: Vec<LeftOut>,
    /// Source code is among what was left out.
    pub is_incomplete: bool,
}

pub struct FileChange {
    pub path: String,
    pub heading: String,
    pub passages: Vec<Passage>,
    pub definitions: BTreeSet<ChangedDefinition>,
    /// The lines of the old version that the change removes.
    pub removed_lines: HashSet<usize>,
}

pub struct Passage {
    /// The numbered lines. The text is empty for a change that has no lines, such as a rename.
    pub text: String,
    /// The first and last number on the right side.
    pub lines: Option<RangeInclusive<usize>>,
    /// Identifies the passage in a later review, wherever it has moved to in its file.
    pub digest: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ChangedDefinition {
    pub name: String,
    pub owner: String,
    pub is_function: bool,
    /// The old version has no such definition, so only changed code can use it.
    pub is_new: bool,
}

pub struct Options<'a> {
    /// The files and folders to review. If there are none, all files are reviewed.
    pub paths: &'a [String],
    /// The largest size of a passage and its file's heading, in bytes.
    pub size: usize,
}

pub fn is_chosen(paths: &[String], file: &str) -> bool {
    paths.is_empty() || paths.iter().any(|path| Path::new(file).starts_with(path))
}

impl Changes {
    pub async fn of(versions: &Versions, options: Options<'_>) -> Result<Self, Problem> {
        let diff = &versions.diff;
        let (ready, declared) = tokio::join!(diff.hunks_of_most_files(), diff.declared_generated());
        let mut ready = ready?;
        let mut changes = Self::default();
        for file in &diff.files {
            if !is_chosen(options.paths, &file.path) && !is_chosen(options.paths, &file.old_path) {
                continue;
            }
            if let Some(reason) = file.excluded {
                changes.leave_out(file, reason, hides_source(versions, file).await);
                continue;
            }
            let is_named = options.paths.contains(&file.path);
            if let Some(reason) = generated::reason(versions, file, &declared).await.filter(|_| !is_named) {
                changes.leave_out(file, reason, false);
                continue;
            }
            let lines = match versions.lines(&file.path, Side::Right).await {
                Ok(lines) => lines,
                Err(cause) if cause.contains("is a binary file") => {
                    changes.leave_out(file, ChangedFile::BINARY, is_source_with_nul(versions, file).await);
                    continue;
                }
                Err(cause) => {
                    changes.leave_out(file, &cause, true);
                    continue;
                }
            };
            let hunks = match ready.remove(&file.path) {
                Some(hunks) => hunks,
                None => diff.hunks(file).await?,
            };
            changes.add(versions, file, lines, hunks, &options).await;
        }
        Ok(changes)
    }

    pub fn digests(&self) -> impl Iterator<Item = String> {
        self.files.iter().flat_map(|file| &file.passages).map(|passage| passage.digest.clone())
    }

    async fn add(
        &mut self,
        versions: &Versions,
        file: &ChangedFile,
        lines: Arc<Lines>,
        hunks: Vec<Hunk>,
        options: &Options<'_>,
    ) {
        // A line that is too long for a request is cut, so it does not count.
        let sizes = hunks.iter().flat_map(|hunk| &hunk.lines).map(|line| line.text.len() + 1);
        if sizes.filter(|size| *size <= options.size).sum::<usize>() > PATCH_LIMIT {
            return self.leave_out(file, "its diff is over 1 MiB", true);
        }
        let (old, new) =
            tokio::join!(versions.parsed(&file.path, Side::Left), versions.parsed(&file.path, Side::Right));
        let heading = heading(file);
        let room = options.size.saturating_sub(heading.len());
        let filter = versions.run_context.filter().clone();
        let path = file.path.clone();
        let build = move || {
            let changed: Vec<_> = hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| line.is_changed()).collect();
            let definitions = changed_definitions(&changed, old.as_deref(), new.as_deref());
            let removed_lines = changed.iter().filter_map(|line| line.left).collect();
            let mut runs = with_context(hunks, &lines, new.as_deref());
            let cut_line = cut_long_lines(&mut runs, room, &filter);
            let passages = passages(&runs, room, &heading);
            (FileChange { path, heading, passages, definitions, removed_lines }, cut_line)
        };
        let (change, cut_line) = blocking(build).await;
        if let Some(line) = cut_line {
            let reason = format!("its line {line} is too long for one request. The rest of the file was reviewed");
            self.leave_out(file, &reason, true);
        }
        self.files.push(change);
    }

    fn leave_out(&mut self, file: &ChangedFile, reason: &str, is_source: bool) {
        self.left_out.push(LeftOut { file: file.path.clone(), reason: reason.into() });
        self.is_incomplete |= is_source && file.status != 'D';
    }
}

fn heading(ChangedFile { path, old_path, status, .. }: &ChangedFile) -> String {
    match *status {
        'A' | ChangedFile::UNTRACKED => format!("=== {path} (new)\n"),
        'D' => format!("=== {path} (deleted)\n"),
        'R' => format!("=== {path} (was {old_path})\n"),
        _ => format!("=== {path}\n"),
    }
}

fn changed_definitions(
    changed: &[&PatchLine],
    old: Option<&ParsedSource>,
    new: Option<&ParsedSource>,
) -> BTreeSet<ChangedDefinition> {
    let old_names: HashSet<_> = old.iter().flat_map(|old| &old.definitions).map(|it| &it.name).collect();
    let mut found = BTreeSet::new();
    for (source, side) in [(old, Side::Left), (new, Side::Right)] {
        let Some(source) = source else { continue };
        let functions = source.definitions.iter().filter(|it| it.is_function);
        let classes: HashSet<_> = functions.map(|it| &it.owner).collect();
        for line in changed.iter().filter(|line| !line.text.trim().is_empty()).filter_map(|line| line.number(side)) {
            // A change between the methods of a class says little about the code that uses the class.
            let innermost = source.around(line).next_back().filter(|it| it.line == line || !classes.contains(&it.name));
            let definition = source.around(line).find(|it| it.is_function).or(innermost);
            found.extend(definition.map(|it| ChangedDefinition {
                name: it.name.clone(),
                owner: it.owner.clone(),
                is_function: it.is_function,
                is_new: !old_names.contains(&it.name),
            }));
        }
    }
    found
}

/// The lines to show with a change at `line`.
pub fn context_of(line: usize, source: Option<&ParsedSource>) -> RangeInclusive<usize> {
    let mut around = source.into_iter().flat_map(|source| source.around(line));
    let fitting = around
        .find(|it| it.lines.end() - it.lines.start() < if it.is_function { FUNCTION_LINES } else { DEFINITION_LINES });
    fitting.map_or(line.saturating_sub(NEARBY_LINES).max(1)..=line + NEARBY_LINES, |it| it.lines.clone())
}

/// Returns the runs of consecutive lines to show. `lines` and `source` are of the new version.
fn with_context(hunks: Vec<Hunk>, lines: &Lines, source: Option<&ParsedSource>) -> Vec<Vec<PatchLine>> {
    let mut unchanged = lines.numbered().peekable();
    let mut all: Vec<PatchLine> = Vec::new();
    let mut next_left = 1;
    let mut fill_up_to = |all: &mut Vec<PatchLine>, next_left: &mut usize, shown: RangeInclusive<usize>| {
        while let Some((number, text)) = unchanged.next_if(|(number, _)| number <= shown.end()) {
            if number < *shown.start() {
                all.push(PatchLine { left: Some(*next_left), right: Some(number), text: text.into() });
                *next_left += 1;
            }
        }
    };
    for Hunk { lines, .. } in hunks {
        let numbers = || lines.iter().filter_map(|line| line.right);
        if let Some((first, last)) = numbers().next().zip(numbers().next_back()) {
            fill_up_to(&mut all, &mut next_left, first..=last);
        }
        next_left = lines.iter().rev().find_map(|line| line.left).map_or(next_left, |last| last + 1);
        all.extend(lines);
    }
    fill_up_to(&mut all, &mut next_left, usize::MAX..=usize::MAX);

    let mut wanted: Vec<RangeInclusive<usize>> = Vec::new();
    let mut previous = 0;
    for line in &all {
        previous = line.right.unwrap_or(previous);
        // A removed line lies between two lines of the new version.
        for number in [previous, previous + usize::from(line.right.is_none())] {
            let range =
                (line.is_changed() && number > 0 && !line.text.trim().is_empty()).then(|| context_of(number, source));
            wanted.extend(range.filter(|range| wanted.last() != Some(range)));
        }
        wanted.extend(line.is_changed().then(|| previous.saturating_sub(2)..=previous + 3));
    }
    let mut is_wanted = vec![false; previous + 1];
    wanted.sort_by_key(|range| (*range.start(), *range.end()));
    wanted.dedup();
    for range in wanted {
        is_wanted[(*range.start()).min(previous)..=(*range.end()).min(previous)].fill(true);
    }
    let mut runs = vec![Vec::new()];
    for line in all {
        match (line.right.is_none_or(|number| is_wanted.get(number) != Some(&false)), runs.last_mut()) {
            (true, Some(run)) => run.push(line),
            (_, Some(run)) if run.is_empty() => {}
            _ => runs.push(Vec::new()),
        }
    }
    runs.retain(|run| run.iter().any(PatchLine::is_changed));
    runs
}

/// Cuts each line that does not fit `room`. Returns the number of the first added line that was cut.
fn cut_long_lines(runs: &mut [Vec<PatchLine>], room: usize, filter: &Filter) -> Option<usize> {
    let mut first_added = None;
    // A row also has the line's numbers, and a passage has a first row of its own.
    for line in runs.iter_mut().flatten().filter(|line| line.text.len() + 24 > room.max(2 * CUT_LINE_BYTES)) {
        // Half of a secret would not be recognised.
        let masked = filter.mask(&line.text);
        let start = &masked[..masked.floor_char_boundary(CUT_LINE_BYTES)];
        line.text = format!("{start} [cut from {} bytes]", line.text.len());
        first_added = first_added.or(line.right.filter(|_| line.is_changed()));
    }
    first_added
}

/// A run that does not fit `room` becomes several passages.
fn passages(runs: &[Vec<PatchLine>], room: usize, heading: &str) -> Vec<Passage> {
    let mut occurrences: HashMap<String, usize> = HashMap::new();
    let mut passage = |lines: &[PatchLine], text: String| {
        let content: String = lines.iter().map(|line| format!("{}{}\n", line.mark(), line.text)).collect();
        let content = digest(content.as_bytes());
        let occurrence = occurrences.entry(content.clone()).or_default();
        *occurrence += 1;
        let numbers = || lines.iter().filter_map(|line| line.right);
        Passage {
            text,
            lines: numbers().next().zip(numbers().next_back()).map(|(first, last)| first..=last),
            digest: digest(format!("{heading}\0{content}\0{occurrence}").as_bytes())[..16].into(),
        }
    };
    let mut passages = Vec::new();
    for mut rest in runs.iter().map(Vec::as_slice) {
        while !rest.is_empty() {
            let mut text = String::from("@@\n");
            let mut count = 0;
            for row in rest.iter().map(|line| format!("{line}\n")) {
                if count > 0 && text.len() + row.len() > room {
                    break;
                }
                text += &row;
                count += 1;
            }
            let (lines, later) = rest.split_at(count);
            passages.extend(lines.iter().any(PatchLine::is_changed).then(|| passage(lines, text)));
            rest = later;
        }
    }
    if passages.is_empty() {
        passages.push(passage(&[], String::new()));
    }
    passages
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(5),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        /// Each mark is a line: 0 is removed, 1 is added, and any other is unchanged.
        #[test]
        fn every_change_is_in_one_passage_that_fits_and_every_number_is_right(
            marks in prop::collection::vec(0..40u8, 0..200),
            room in 40..400usize,
        ) {
            let mut next = [0, 0];
            let all: Vec<_> = marks.iter().enumerate().map(|(index, mark)| {
                let [left, right] = [0, 1].map(|side| (*mark != 1 - side as u8).then(|| { next[side] += 1; next[side] }));
                PatchLine { left, right, text: format!("é{index}") }
            }).collect();
            let is_near = |index: usize| all[index.saturating_sub(3)..all.len().min(index + 4)].iter().any(PatchLine::is_changed);
            let indexes: Vec<_> = (0..all.len()).collect();
            let groups = indexes.chunk_by(|a, b| is_near(*a) == is_near(*b)).filter(|group| is_near(group[0]));
            let hunks = groups.map(|group| Hunk { header: String::new(), lines: group.iter().map(|at| all[*at].clone()).collect() });
            let new: String = all.iter().filter(|line| line.right.is_some()).map(|line| format!("{}\n", line.text)).collect();

            let passages = passages(&with_context(hunks.collect(), &Lines::new(&new), None), room, "");
            prop_assert!(passages.iter().all(|passage| passage.text.len() <= room));
            let rows: Vec<_> = passages.iter().flat_map(|passage| passage.text.lines().skip(1)).collect();
            let true_rows: Vec<_> = all.iter().map(ToString::to_string).collect();
            prop_assert!(rows.iter().all(|row| true_rows.iter().any(|it| it == row)));
            for line in all.iter().filter(|line| line.is_changed()) {
                prop_assert_eq!(rows.iter().filter(|row| **row == line.to_string()).count(), 1);
            }
        }
    }
}
