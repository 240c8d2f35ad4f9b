//! Carries out one review, from the diff to the stored result.

use std::collections::HashSet;
use std::sync::Arc;

use futures::StreamExt;
use parking_lot::Mutex;
use vantage_agent::{Definition, Ending, ToolContext, fenced};
use vantage_instructions::CommitRules;
use vantage_protocol::{Block, ErrorCode, LeftOut, Problem, Review, RunResult, SessionKind, Side};

use super::callers::Mentions;
use super::dismissed::Dismissed;
use super::earlier::{Earlier, Previous, Scope, Twin};
use super::matching::{self, Known};
use super::overview::overview;
use super::parts::{self, PART_LIMIT, Part};
use super::passages::{self, Changes, is_chosen};
use super::saving::{self, Outcome};
use super::stored::StoredReview;
use super::submission::{self, Submitted};
use super::target::{Change, ReviewTarget};
use super::verify::{Verified, Verifier};
use super::versions::Versions;
use super::{SYSTEM, secret_files, tools};

const PARALLEL_PARTS: usize = 4;
/// The approximate size of the system prompt and the tools in a request.
const OVERHEAD_BYTES: usize = 6000;
const OVERVIEW_BYTES: usize = 24_000;
/// The size of a part in bytes. A model reads a larger part less carefully, however large its context window.
const PART_SIZE: std::ops::RangeInclusive<usize> = 1000..=120_000;

pub struct Reviewer {
    pub target: ReviewTarget,
    /// The paths to review, as the user gave them.
    pub paths: Vec<String>,
    pub prompt: String,
    pub lens: String,
    /// The lens and the agent context.
    pub context: Vec<Block>,
    pub is_full: bool,
    pub proves: bool,
    pub model_problem: Option<Problem>,
}

/// What all parts of the first pass share.
struct FirstPass<'a> {
    reviewer: &'a Reviewer,
    context: &'a ToolContext,
    versions: &'a Arc<Versions>,
    rules: &'a Arc<CommitRules>,
    mentions: &'a Mentions,
    earlier: &'a Earlier,
    dismissed: &'a Dismissed,
    background: &'a [Block],
    parts: &'a [Part<'a>],
    size: usize,
}

/// What the first pass has given.
#[derive(Default)]
struct FirstResults {
    submitted: Submitted,
    /// The digests of the passages that the next review must look at again.
    missed: HashSet<String>,
    left_out: Vec<LeftOut>,
    /// Set if every part has failed.
    failure: Option<Problem>,
}

impl Reviewer {
    pub async fn run(self: Arc<Self>, context: ToolContext) -> Result<RunResult, Problem> {
        let run_context = &context.run_context;
        run_context.refresh_secrets(vantage_secrets::Check::Quick).await;
        let change = self.target.resolve(run_context).await?;
        let versions = &change.versions;
        context.show(format!("Reviewing {}", versions.diff.title()));
        let paths = self.chosen_paths(versions).await?;
        let mut warnings = Vec::new();
        let previous = StoredReview::latest_of(run_context, &change.subject).await?;
        let continued = self.previous(&change, previous.as_ref(), &mut warnings).await;

        let overview = overview(&change, OVERVIEW_BYTES.min(run_context.request_capacity() / 8)).await;
        let mut background = self.context.clone();
        background.extend((!overview.is_empty()).then_some(Block::Context { label: None, text: overview }));
        let size = self.part_size(&context, &background);
        let focus = format!("{:?}", (run_context.model_name(), &self.prompt, &self.lens, &paths, self.proves));
        let focus = &vantage_workspace::digest(focus.as_bytes())[..16];
        let changes = Changes::of(versions, passages::Options { paths: &paths, size }).await?;
        let base = &versions.diff.comparison.base.commit;
        let (mentions, rules, mut secrets, known) = tokio::join!(
            Mentions::find(versions, &changes.files),
            CommitRules::load(run_context.clone(), versions.diff.root(), base),
            secret_files::findings(versions),
            Known::all(run_context.store(), context.workspace()),
        );
        let rules = &rules?;
        let known = known?;
        secrets.retain(|located| is_chosen(&paths, &located.finding.file));
        let twin = Twin::of(run_context, &change, &changes).await?;
        let earlier = Earlier::of(
            versions,
            &changes,
            &known,
            Scope { subject: &change.subject, twin, paths: &paths, focus },
            continued,
        )
        .await;
        let groups = parts::groups(&changes.files, &mentions);
        let parts = parts::pack(&groups, &earlier.seen, size);

        let first_pass = FirstPass {
            reviewer: &self,
            context: &context,
            versions,
            rules,
            mentions: &mentions,
            earlier: &earlier,
            dismissed: &Dismissed::of(versions, &known, &change.subject).await,
            background: &background,
            parts: &parts,
            size,
        };
        let FirstResults { mut submitted, missed, left_out, failure } = first_pass.run().await;
        if let Some(problem) = failure.filter(|_| secrets.is_empty()) {
            return Err(problem);
        }

        let mut found = std::mem::take(&mut submitted.findings);
        let mut ids = HashSet::new();
        found.sort_by_key(|located| std::cmp::Reverse(located.finding.severity));
        found.retain(|located| ids.insert(located.finding.id.clone()));
        let dismissed = matching::recognise(versions, &mut found, &known, earlier.is_continued).await
            + matching::recognise(versions, &mut secrets, &known, true).await;
        if !parts.is_empty() {
            found.extend(earlier.unreported(&found));
        }
        let mut verified = Verified::default();
        if (run_context.settings.review.verify || self.proves) && !found.is_empty() {
            context.show(format!("Checking {} finding(s)", found.len()));
            let open = earlier.findings.iter().filter(|it| it.is_asked_about && !it.is_fixed(&submitted.earlier));
            let open: Vec<_> = open.map(|it| &it.located.finding).collect();
            background
                .push(Block::Context { label: None, text: format!("The user asked the reviewer: {}", self.prompt) });
            let verifier = Verifier {
                context: &context,
                versions,
                changes: &changes,
                rules,
                background,
                size,
                proves: self.proves,
            };
            verified = verifier.verify(&mut found, &open).await;
        }
        found.extend(secrets);
        warnings.extend(verified.warnings);

        let sent: HashSet<_> = parts.iter().flat_map(Part::paths).collect();
        let failed: HashSet<_> = left_out.iter().map(|entry| entry.file.clone()).collect();
        let reviewed: Vec<_> =
            changes.files.iter().map(|file| file.path.clone()).filter(|it| !failed.contains(it)).collect();
        let computed_order = groups.iter().flatten().map(|file| file.path.clone());
        let previous_summary =
            previous.filter(|_| earlier.is_continued && !reviewed.is_empty()).map(|previous| previous.review.summary);
        let review = Review {
            id: String::new(),
            created_at: Some(jiff::Timestamp::now()),
            root: context.workspace().root().into(),
            repository: versions.diff.root().into(),
            title: versions.diff.title(),
            comparison: versions.diff.comparison.clone(),
            pull_request: change.pull_request.as_ref().map(|open| open.pull_request.link.clone()),
            summary: Some(submitted.summaries.join("\n\n"))
                .filter(|it| !it.is_empty())
                .or(previous_summary)
                .unwrap_or_default(),
            reading_order: reading_order(submitted.reading_order.into_iter().chain(computed_order), &reviewed),
            unchanged: reviewed.iter().filter(|path| !sent.contains(*path)).cloned().collect(),
            reviewed,
            complete: !changes.is_incomplete && left_out.is_empty(),
            left_out: [&changes.left_out[..], &left_out].concat(),
            findings: Vec::new(),
            fixed: Vec::new(),
            dropped: verified.dropped,
            warnings,
            dismissed,
            skipped: submitted.skipped,
            gravest_skipped: submitted.gravest_skipped,
        };
        let passages =
            [focus.to_owned()].into_iter().chain(changes.digests().filter(|it| !missed.contains(it))).collect();
        let outcome = Outcome {
            review,
            found,
            earlier,
            verdicts: submitted.earlier,
            dropped: verified.dropped_threads,
            passages,
        };
        let agent = run_context.agent().clone();
        // A cancel must not leave threads without their review.
        let review = agent.lifecycle.spawn_uncancellable(saving::save(context.clone(), change, outcome)).await?;
        Ok(RunResult::Reviewed { review: Box::new(review) })
    }

    /// The paths in git's form. None of them means the whole change.
    async fn chosen_paths(&self, versions: &Versions) -> Result<Vec<String>, Problem> {
        let workspace = &versions.run_context.workspace;
        let mut chosen = Vec::new();
        for path in &self.paths {
            let place = workspace.entry(path);
            if place.real == workspace.root() {
                return Ok(Vec::new());
            }
            let unusable =
                |cause: String| ErrorCode::InvalidRequest.because(format!("Cannot review that path: {cause}."));
            let path = [versions.diff.relative(&place.to_string()).map_err(unusable)?];
            let is_changed =
                versions.diff.files.iter().any(|file| is_chosen(&path, &file.path) || is_chosen(&path, &file.old_path));
            let is_known = is_changed
                || place.real.exists()
                || versions.diff.text(&path[0], Side::Left).await.is_ok_and(|it| !it.is_empty());
            if !is_known {
                return Err(unusable(format!("there is no {place}")));
            }
            chosen.extend(path);
        }
        Ok(chosen)
    }

    /// The review to continue. A pull request's comments come in on the way.
    async fn previous(
        &self,
        change: &Change,
        stored: Option<&StoredReview>,
        warnings: &mut Vec<String>,
    ) -> Option<Previous> {
        let mut previous = stored.map(|stored| Previous {
            passages: stored.passages.iter().cloned().collect(),
            findings: Some(stored.findings.clone()),
        });
        if let Some(open) = &change.pull_request {
            match open.import().await {
                // In CI, only the pull request remembers the earlier review.
                Ok(imported) => {
                    previous = previous.or(imported.passages.map(|passages| Previous { passages, findings: None }))
                }
                Err(problem) => warnings.push(problem.detail),
            }
        }
        previous.filter(|_| !self.is_full)
    }

    /// Half of a request's capacity stays free: for the callers, the files that the model reads, and its findings.
    fn part_size(&self, context: &ToolContext, background: &[Block]) -> usize {
        let size = |block: &Block| if let Block::Context { text, .. } = block { text.len() } else { 0 };
        let fixed = OVERHEAD_BYTES + self.prompt.len() + background.iter().map(size).sum::<usize>();
        (context.run_context.request_capacity().saturating_sub(fixed) / 2).clamp(*PART_SIZE.start(), *PART_SIZE.end())
    }
}

impl FirstPass<'_> {
    async fn run(&self) -> FirstResults {
        let mut results = FirstResults::default();
        let mut has_succeeded = false;
        let runs: Vec<_> = (0..self.parts.len()).map(|index| self.review_part(index)).collect();
        let mut outcomes = futures::stream::iter(runs).buffered(PARALLEL_PARTS).enumerate();
        while let Some((index, outcome)) = outcomes.next().await {
            self.context.show(format!(
                "Reviewed {} of {} parts of {}",
                index + 1,
                self.parts.len(),
                self.versions.diff.title()
            ));
            match outcome {
                Ok(submitted) => {
                    // A finding that has no place gets no thread, so the next review must find it again.
                    let passages = self.parts[index].passages().filter(|_| submitted.gravest_skipped.is_some());
                    results.missed.extend(passages.map(|passage| passage.digest.clone()));
                    results.submitted.add(submitted);
                    has_succeeded = true;
                }
                Err(problem) => {
                    let part = &self.parts[index];
                    let reason = format!("{}: {}", LeftOut::FAILED, problem.detail.trim_end_matches('.'));
                    results
                        .left_out
                        .extend(part.paths().into_iter().map(|file| LeftOut { file, reason: reason.clone() }));
                    results.missed.extend(part.passages().map(|passage| passage.digest.clone()));
                    results.failure.get_or_insert(problem);
                }
            }
        }
        // A large file is in several parts.
        results.left_out.dedup_by(|a, b| a.file == b.file);
        results.failure = results.failure.filter(|_| !has_succeeded);
        results
    }

    async fn review_part(&self, index: usize) -> Result<Submitted, Problem> {
        if let Some(problem) = &self.reviewer.model_problem {
            return Err(problem.clone());
        } else if index >= PART_LIMIT {
            let detail = format!("one review has at most {PART_LIMIT} parts. Review again to go on");
            return Err(ErrorCode::TooLarge.because(detail));
        }
        let part = &self.parts[index];
        let paths = part.paths();
        let submitted = Arc::new(Mutex::new(Submitted::default()));
        let mut command_tools = tools::all(self.versions);
        command_tools.push(submission::tool(self.versions.clone(), submitted.clone()));
        let mut definition = Definition {
            context: self.background.into(),
            instructions: self.rules.for_paths(&paths, tools::READ).await,
            tools: Vec::new(),
            command_tools,
            ending: Ending::Submission { reminder: "The user sees only what you submit. Call submit_review now." },
            ..Definition::new(SYSTEM, SessionKind::Side)
        };
        for text in self.describe(index, &paths).await {
            definition = definition.with_hidden_text(&text);
        }
        self.context.delegate("review", self.reviewer.prompt.clone(), definition).await?;
        Ok(std::mem::take(&mut *submitted.lock()))
    }

    /// The diff of a part, the code that uses its definitions, the earlier findings to check, and the dismissed ones.
    async fn describe(&self, index: usize, paths: &[String]) -> Vec<String> {
        let part = &self.parts[index];
        let new = if self.earlier.seen.is_empty() { "" } else { ", without what an earlier review has seen" };
        let share = if self.parts.len() > 1 { ". This is one part, and others review the rest" } else { "" };
        let mut texts = vec![format!("{}{new}{share}:\n{}", self.versions.diff.title(), fenced("", &part.text()))];

        let files: Vec<_> = part.files.iter().map(|(file, _)| *file).collect();
        let callers =
            self.mentions.describe(self.versions, &files, |path, line| part.shows(path, line), self.size / 3).await;
        if !callers.is_empty() {
            let heading = "Code of the new version that uses the changed definitions, found by their names";
            texts.push(format!("{heading}:\n{}", fenced("", &callers)));
        }
        // The first part that has a finding's file checks the finding. If no part has that file, the very first part does.
        let first_with =
            |file: &str| self.parts.iter().position(|part| part.files.iter().any(|(it, _)| it.path == file));
        let belongs = |file: &str| {
            (index == 0 || paths.iter().any(|path| path == file)) && first_with(file).unwrap_or(0) == index
        };
        texts.extend(self.earlier.describe(belongs, self.size / 3));
        // Any part may report a finding in a file that the change did not touch.
        let may_report = |file: &str| paths.iter().any(|path| path == file) || self.versions.changed(file).is_none();
        texts.extend(self.dismissed.describe(may_report, self.size / 4));
        texts
    }
}

/// The reviewed files in the order in which they are first named.
fn reading_order(named: impl Iterator<Item = String>, reviewed: &[String]) -> Vec<String> {
    let mut unlisted: HashSet<_> = reviewed.iter().collect();
    named.filter(|path| unlisted.remove(path)).collect()
}
