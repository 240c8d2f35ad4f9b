//! Random sequences of edits, commands, typing, formatters, git, reviews, undos and kills, checked after each step.
//!
//! `VANTAGE_TEST_STEPS` sets the length of the run. `VANTAGE_TEST_SEED` is the seed of the first sequence, and each later
//! sequence has the next number. To repeat a failed sequence and shrink it, set its seed and one step.

mod checks;
mod code;
mod editor;
mod operations;
mod project;
mod random;
mod reference;
mod runs;
mod view;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::time::{Duration, Instant};

use checks::{Transition, Violation, check_view};
use code::Tokens;
use operations::{Operation, Step};
use project::{Outcome, Project};
use random::Random;
use reference::Reference;
use view::{File, Files, View};

const STEPS_PER_SEQUENCE: usize = 40;
/// The scripted provider keeps every request, so a long run replaces it and the daemon now and then.
const SEQUENCES_PER_DAEMON: usize = 40;
/// One in this many undos, redos, rejects and runs is interrupted by a kill.
const KILL_RARITY: usize = 50;

/// For each kind of operation, how often it ended in each way, and the time that it took.
#[derive(Default)]
struct Counts {
    steps: usize,
    by_label: BTreeMap<&'static str, (BTreeMap<&'static str, usize>, Duration)>,
}

/// A sequence that is being played.
struct Player<'a> {
    project: &'a mut Project,
    counts: &'a mut Counts,
    reference: Reference,
    view: View,
    log: String,
}

struct Failure {
    violation: Violation,
    log: String,
    /// The number of steps up to the violation.
    length: usize,
}

#[tokio::test]
async fn no_text_is_lost_or_duplicated_or_accepted_unseen() {
    let number = |name, usual: u64| std::env::var(name).map_or(usual, |given| given.parse().unwrap());
    let wanted_steps = number("VANTAGE_TEST_STEPS", 300) as usize;
    let first_seed = number("VANTAGE_TEST_SEED", 1);
    let began = Instant::now();
    let mut project = Project::new().await;
    let mut counts = Counts::default();
    let mut failed_seeds = BTreeMap::<_, Vec<_>>::new();
    let mut seed = first_seed;
    while counts.steps < wanted_steps {
        if project.sequence_count >= SEQUENCES_PER_DAEMON {
            project = Project::new().await;
        }
        let (files, steps) = sequence(seed);
        if let Err(failure) = play(&mut project, &mut counts, &files, &steps).await {
            failed_seeds.entry(failure.violation.rule).or_default().push(seed);
            // Shrinking takes long, so it is done only when one sequence is repeated.
            let failure = if wanted_steps == 1 { shrink(&mut project, &files, steps, failure).await } else { failure };
            let Failure { violation, log, .. } = failure;
            println!("Seed {seed} breaks the rule that {}. {}\n{log}", violation.rule, violation.detail);
        }
        seed += 1;
    }
    println!("{} steps in {:.0?}, with the seeds {first_seed} to {}", counts.steps, began.elapsed(), seed - 1);
    for (label, (outcomes, time)) in &counts.by_label {
        println!("{label:>20}: {outcomes:?} in {time:.1?}");
    }
    assert!(failed_seeds.is_empty(), "these rules are broken, by these seeds: {failed_seeds:?}");
}

/// In these sequences, a diff misplaces a run's changes, so that its undo could repeat or lose a line.
#[tokio::test]
async fn an_undo_among_twin_blocks_repeats_and_loses_no_line() {
    play_all(&[11_299, 13_301, 14_074, 14_292, 18_111, 19_101, 25_142, 26_024, 28_013, 31_133, 45_199, 48_135]).await;
}

/// In these sequences, git brings back an earlier text, and other hunks seem to fit that text too.
#[tokio::test]
async fn a_text_that_git_brings_back_has_exactly_its_own_hunks() {
    play_all(&[10_269, 11_031, 13_152, 15_191, 16_039, 16_304, 42_209]).await;
}

/// In these sequences, a model stashes and pops, or takes back the lines of another run.
#[tokio::test]
async fn an_undo_accepts_nothing_of_other_runs() {
    play_all(&[12_183, 23_351, 24_099, 25_129, 29_057, 30_334, 31_032, 31_058, 40_064, 43_087, 45_035]).await;
}

async fn play_all(seeds: &[u64]) {
    let mut project = Project::new().await;
    for seed in seeds {
        let (files, steps) = sequence(*seed);
        let failure = play(&mut project, &mut Counts::default(), &files, &steps).await.err();
        assert_eq!(failure.map(|failure| failure.violation.rule), None, "{seed}");
    }
}

/// The first files and the steps of a sequence.
fn sequence(seed: u64) -> (Files, Vec<Step>) {
    let mut random = Random::new(seed);
    let mut tokens = Tokens::of_step(0);
    let files = [("a.src", 2), ("b.src", 1)]
        .map(|(name, parts)| (name.to_owned(), File::new(code::new_file(&mut random, &mut tokens, 'u', parts))));
    (files.into(), (1..=STEPS_PER_SEQUENCE).map(|number| Step { number, seed: random.seed() }).collect())
}

async fn play(project: &mut Project, counts: &mut Counts, files: &Files, steps: &[Step]) -> Result<(), Failure> {
    project.begin_sequence(files).await;
    let view = project.view().await;
    let log = view.describe_since(&View::default());
    let mut player = Player { project, counts, reference: Reference::default(), view, log };
    for (index, step) in steps.iter().enumerate() {
        match player.play_step(*step).await {
            Ok(true) => {}
            Ok(false) => break,
            Err(violation) => return Err(Failure { violation, log: player.log, length: index + 1 }),
        }
    }
    Ok(())
}

/// Removes each step without which the same rule is still broken.
async fn shrink(project: &mut Project, files: &Files, mut steps: Vec<Step>, mut failure: Failure) -> Failure {
    steps.truncate(failure.length);
    for index in (0..steps.len() - 1).rev() {
        let mut fewer = steps.clone();
        fewer.remove(index);
        if let Err(shorter) = play(project, &mut Counts::default(), files, &fewer).await
            && shorter.violation.rule == failure.violation.rule
        {
            steps = fewer;
            failure = shorter;
        }
    }
    failure
}

impl Player<'_> {
    /// Returns whether the sequence can go on.
    async fn play_step(&mut self, step: Step) -> Result<bool, Violation> {
        let Some(operation) = Operation::choose(step, &self.view, &self.reference) else { return Ok(true) };
        let mut random = Random::new(!step.seed);
        let is_killed = operation.can_be_interrupted() && random.one_in(KILL_RARITY);
        // Exempt: the user saves before another program changes a file, since a later save would overwrite that change.
        // The user also saves before a kill interrupts a request. Vantage cannot know whether the editor got its last call.
        for name in self.view.unsaved.clone() {
            if is_killed || operation.bypasses_buffer(&name) {
                self.perform(&Operation::Save { name, style: None }, None).await?;
            }
        }
        let before = self.view.clone();
        let mut outcome = self.perform(&operation, is_killed.then(|| random.below(1000) as f64 / 1000.0)).await?;
        // The user tries again if the kill came first. So the moment of the kill does not decide how the sequence goes on.
        let is_lost_reject =
            matches!(operation, Operation::Reject(_)) && outcome == Outcome::Interrupted && self.view == before;
        if outcome == Outcome::NotBegun || is_lost_reject {
            outcome = self.perform(&operation, None).await?;
        }
        Ok(outcome != Outcome::Impossible || matches!(operation, Operation::Restore(_)))
    }

    async fn perform(&mut self, operation: &Operation, kill_at: Option<f64>) -> Result<Outcome, Violation> {
        let began = Instant::now();
        let outcome = self.project.perform(operation, &self.view, kill_at).await;
        let after = self.project.view().await;
        let before = std::mem::replace(&mut self.view, after);
        let killed = if kill_at.is_some() { ", with a kill" } else { "" };
        write!(self.log, "{}{killed} => {outcome:?}\n{}", operation.describe(), self.view.describe_since(&before))
            .unwrap();
        let change = self.reference.taken_back_by(operation);
        let is_plain = change.is_some_and(|change| self.reference.predict(change, &before).is_some());
        self.counts.add(operation, &outcome, kill_at.is_some(), is_plain, began.elapsed());

        Transition { operation, outcome: &outcome, before: &before, after: &self.view }.check(&self.reference)?;
        if matches!(outcome, Outcome::Done | Outcome::Interrupted) {
            self.reference.update(operation, &before, &self.view);
            check_view(&self.view, &self.reference)?;
        }
        Ok(outcome)
    }
}

impl Counts {
    fn add(&mut self, operation: &Operation, outcome: &Outcome, is_killed: bool, is_plain: bool, time: Duration) {
        self.steps += 1;
        let ending = match outcome {
            Outcome::NotBegun => "killed, not done",
            _ if is_killed => "killed",
            Outcome::Done if is_plain => "done, as predicted",
            Outcome::Done | Outcome::Interrupted => "done",
            Outcome::Refused(_) => "refused",
            Outcome::Impossible => "impossible",
            Outcome::Failed(_) => "failed",
        };
        let (endings, total) = self.by_label.entry(operation.label()).or_default();
        *endings.entry(ending).or_default() += 1;
        *total += time;
        if let Operation::Run(run) = operation {
            for call in &run.calls {
                *self.by_label.entry("calls in runs").or_default().0.entry(call.label).or_default() += 1;
            }
        }
    }
}
