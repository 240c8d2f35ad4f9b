//! The second pass. A fresh run checks the findings against the code, and drops those that are wrong or repeated.

use std::collections::{HashMap, HashSet};
use std::fmt::Write;
use std::sync::Arc;

use futures::StreamExt;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use vantage_agent::{Definition, Ending, Tool, ToolContext, fenced};
use vantage_instructions::CommitRules;
use vantage_protocol::{Block, Finding, Problem, RunResult, SessionKind, Side, ThreadId};

use super::callers::row;
use super::finding::LocatedFinding;
use super::passages::{Changes, context_of};
use super::prove::TestRuns;
use super::tools;
use super::versions::Versions;
use crate::location::{Checked, submit_tool};

const SYSTEM: &str = include_str!("prompts/verify.md");
const FINDINGS_PER_RUN: usize = 8;
const PARALLEL_RUNS: usize = 4;
const LISTED_FINDINGS: usize = 100;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    verdicts: Vec<Verdict>,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct Verdict {
    /// The finding's id.
    id: String,
    /// The evidence, in one or two sentences.
    #[serde(default)]
    #[schemars(!default)]
    reason: String,
    verdict: Outcome,
    /// The id of the finding to keep.
    duplicate_of: Option<String>,
    /// The number of a run_test call that shows the problem.
    test: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Outcome {
    Confirmed,
    Refuted,
    Duplicate,
    Unsure,
}

pub struct Verifier<'a> {
    pub context: &'a ToolContext,
    pub versions: &'a Arc<Versions>,
    pub changes: &'a Changes,
    pub rules: &'a Arc<CommitRules>,
    /// The user's lens and instructions, and the overview of the change.
    pub background: Vec<Block>,
    /// How many bytes of code a request can have.
    pub size: usize,
    pub proves: bool,
}

#[derive(Default)]
pub struct Verified {
    /// One explanation for each finding that was dropped.
    pub dropped: Vec<String>,
    /// The threads of those dropped findings that an earlier review has reported.
    pub dropped_threads: HashSet<ThreadId>,
    pub warnings: Vec<String>,
}

impl Verifier<'_> {
    /// Marks or removes each finding in `found`. A finding can also be a duplicate of one in `open`.
    pub async fn verify(&self, found: &mut Vec<LocatedFinding>, open: &[&Finding]) -> Verified {
        let mut verified = Verified::default();
        let mut verdicts = HashMap::new();
        let mut ordered: Vec<_> = found.iter().map(|located| &located.finding).collect();
        ordered.sort_by_key(|finding| (&finding.file, finding.line));
        let all = [&ordered[..], open].concat();
        let runs: Vec<_> = ordered.chunks(FINDINGS_PER_RUN).map(|batch| self.check(batch, &all)).collect();
        for outcome in futures::stream::iter(runs).buffered(PARALLEL_RUNS).collect::<Vec<_>>().await {
            match outcome {
                Ok(more) => verdicts.extend(more),
                Err(problem) => verified.warnings.push(format!("The second pass failed: {}", problem.detail)),
            }
        }
        verified.warnings.dedup();

        // A duplicate goes only if the finding that it repeats stays, and is at least as severe.
        let is_refuted =
            |id: &str| verdicts.get(id).is_some_and(|(it, _): &(Verdict, _)| it.verdict == Outcome::Refuted);
        let mut kept: HashMap<_, _> =
            all.iter().filter(|it| !is_refuted(&it.id)).map(|it| (it.id.clone(), it.severity)).collect();
        found.retain_mut(|LocatedFinding { finding, .. }| {
            finding.verified = Some(false);
            let Some((Verdict { verdict, reason, duplicate_of, .. }, proof)) = verdicts.get(&finding.id) else {
                return true;
            };
            let original =
                duplicate_of.as_ref().filter(|id| **id != finding.id && kept.get(*id) >= Some(&finding.severity));
            let cause = match (verdict, original) {
                (Outcome::Refuted, _) => reason.trim().trim_end_matches('.').to_owned(),
                (Outcome::Duplicate, Some(original)) => format!("it repeats the finding {original}"),
                _ => {
                    finding.verified = Some(*verdict == Outcome::Confirmed);
                    finding.proof = proof.clone().filter(|_| *verdict == Outcome::Confirmed).or(finding.proof.take());
                    return true;
                }
            };
            kept.remove(&finding.id);
            verified.dropped_threads.extend(finding.thread);
            let Finding { file, line, severity, title, .. } = finding;
            verified.dropped.push(format!("{file}:{line}, the {} \"{title}\": {cause}", severity.name()));
            false
        });
        verified
    }

    /// Returns the verdict and the proof of each finding in `batch`, by id.
    async fn check(
        &self,
        batch: &[&Finding],
        all: &[&Finding],
    ) -> Result<HashMap<String, (Verdict, Option<String>)>, Problem> {
        let verdicts = Arc::new(Mutex::new(Vec::new()));
        let tests = Arc::new(TestRuns::default());
        let mut command_tools = tools::all(self.versions);
        command_tools.extend(self.proves.then(|| tests.tool(self.versions.clone())));
        command_tools.push(submit(verdicts.clone()));
        let paths: Vec<_> = batch.iter().map(|finding| finding.file.clone()).collect();
        let system = [SYSTEM, if self.proves { include_str!("prompts/prove.md") } else { "" }].join("\n");
        let definition = Definition {
            context: self.background.clone(),
            instructions: self.rules.for_paths(&paths, tools::READ).await,
            tools: Vec::new(),
            command_tools,
            ending: Ending::Submission { reminder: "Call submit_verdicts now." },
            ..Definition::new(system, SessionKind::Side)
        };
        let definition = definition.with_hidden_text(&self.describe(batch, all).await);
        self.context.delegate("review", "Check these findings.".into(), definition).await?;
        let verdicts = std::mem::take(&mut *verdicts.lock());
        let own = verdicts.into_iter().filter(|verdict| batch.iter().any(|finding| finding.id == verdict.id));
        let with_proof = |verdict: Verdict| {
            let proof = verdict.test.and_then(|number| tests.proof(number));
            (verdict.id.clone(), (verdict, proof))
        };
        Ok(own.map(with_proof).collect())
    }

    async fn describe(&self, batch: &[&Finding], all: &[&Finding]) -> String {
        let mut findings = String::new();
        let mut excerpts = Vec::new();
        let mut room = self.size;
        for finding in batch {
            let Finding { id, severity, title, description, file, side, line, .. } = finding;
            let side = if *side == Side::Left { " of the old version" } else { "" };
            let _ = writeln!(findings, "id {id}: {} at {file}:{line}{side}: {title}\n{description}\n", severity.name());
            let excerpt = self.code_at(finding).await;
            if excerpt.len() <= room && !excerpts.contains(&excerpt) {
                room -= excerpt.len();
                excerpts.push(excerpt);
            }
        }
        let mut text = format!(
            "The code of {}. Lines of the diff have their old and their new number.\n{}\n\nThe findings to check:\n{}\n",
            self.versions.diff.title(),
            fenced("", &excerpts.concat()),
            fenced("", &findings)
        );
        let others = all.iter().filter(|other| batch.iter().all(|own| own.id != other.id)).take(LISTED_FINDINGS);
        let others: String =
            others.map(|it| format!("id {}: {}:{}: {}\n", it.id, it.file, it.line, it.title)).collect();
        if !others.is_empty() {
            let _ = write!(text, "\nOther findings, which need no verdict:\n{}", fenced("", &others));
        }
        text
    }

    /// The passage of the diff that has the finding's line, or else the function around that line.
    async fn code_at(&self, Finding { file, side, line, .. }: &Finding) -> String {
        let row_start = if *side == Side::Left { format!("\n{line}\t") } else { format!("\t{line}\t") };
        if let Some(change) = self.changes.files.iter().find(|change| change.path == *file)
            && let Some(passage) = change.passages.iter().find(|passage| passage.text.contains(&row_start))
        {
            return format!("{}{}", change.heading, passage.text);
        }
        let lines = self.versions.lines(file, *side).await.unwrap_or_default();
        let source = self.versions.parsed(file, *side).await;
        let rows: String = context_of(*line, source.as_deref()).map(|number| row(&lines, number)).collect();
        format!("=== {file} (these lines are unchanged)\n{rows}")
    }
}

fn submit(verdicts: Arc<Mutex<Vec<Verdict>>>) -> Tool {
    submit_tool(
        "submit_verdicts",
        "Gives your verdicts, and ends your work.",
        |Arguments { verdicts }, _| async { Ok(Checked { found: verdicts, skipped: Vec::new() }) },
        move |Checked { found, .. }, _| {
            let markdown = format!("{} verdict(s).", found.len());
            *verdicts.lock() = found;
            async { Ok(RunResult::Answer { markdown }) }
        },
    )
}
