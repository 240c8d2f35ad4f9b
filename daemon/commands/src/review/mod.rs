//! Code review: the `review` command, and baselines for the user's own review.
//!
//! The command cuts a diff into parts that fit the model. Each part is a run of its own, and their findings are joined.

pub mod baseline;
mod findings;
mod parts;
mod pull_request;
mod stored;
mod target;
mod tools;

use std::collections::HashSet;
use std::sync::Arc;

use futures::{FutureExt, StreamExt};
use parking_lot::Mutex;
use vantage_agent::{Command, Definition, Ending, Invocation, ToolContext, fenced};
use vantage_protocol::{Block, ErrorCode, LeftOut, Problem, Review, RunResult, Runtime, SessionKind};
use vantage_workspace::git::Diff;

use crate::buddy::with_lens_and_context;
use crate::location::Checked;
use findings::CheckedFinding;
use parts::{Part, Split};
pub use stored::{dismiss, fix, forget_dismissals, latest};
use target::ReviewTarget;

const SYSTEM: &str = include_str!("prompts/review.md");
const PARALLEL_PARTS: usize = 4;
/// The approximate size of the system prompt and the tools in a request.
const OVERHEAD_BYTES: usize = 4500;
/// The size of a part in bytes. A model reads a larger part less carefully, however large its context window.
const PART_SIZE: std::ops::RangeInclusive<usize> = 1000..=120_000;

struct Reviewer {
    target: ReviewTarget,
    prompt: String,
    /// The lens and the agent context.
    context: Vec<Block>,
}

pub(crate) fn commands() -> Vec<Command> {
    vec![Command::new("review", |invocation| define(invocation).boxed())]
}

async fn define(invocation: Invocation) -> Result<Definition, Problem> {
    if invocation.runtime == Runtime::Completion {
        let detail =
            "A review is submitted through a tool, and the completion runtime has no tools. Use runtime=agent.";
        return Err(ErrorCode::InvalidRequest.because(detail));
    }
    let definition = || Definition { tools: Vec::new(), ..Definition::new(SYSTEM, SessionKind::Single) };
    let prompt = Some(invocation.prompt.trim()).filter(|prompt| !prompt.is_empty()).unwrap_or("Review the change.");
    let reviewer = Arc::new(Reviewer {
        target: ReviewTarget::of(&invocation.args)?,
        prompt: prompt.into(),
        context: with_lens_and_context(definition(), &invocation).await?.context,
    });
    let ending = Ending::Work(Box::new(move |context| reviewer.clone().run(context).boxed()));
    Ok(Definition { default_prompt: Some(prompt.into()), ending, ..definition() })
}

impl Reviewer {
    async fn run(self: Arc<Self>, context: ToolContext) -> Result<RunResult, Problem> {
        let (repository, diff) = self.target.compare(&context.run_context).await?;
        let diff = Arc::new(diff);
        let Split { parts, mut left_out, mut complete } = parts::split(&diff, self.part_size(&context)).await?;

        let mut reviewed = Vec::new();
        let mut found = Vec::new();
        let mut skipped = Vec::new();
        let mut failures = Vec::new();
        let count = parts.len();
        let review = |part| self.clone().review_part(part, count, diff.clone(), context.clone());
        let mut outcomes = futures::stream::iter(parts).map(review).buffered(PARALLEL_PARTS).enumerate();
        context.show(format!("Reviewing {}", diff.title()));
        while let Some((index, (files, outcome))) = outcomes.next().await {
            context.show(format!("Reviewed {} of {count} parts of {}", index + 1, diff.title()));
            match outcome {
                Ok(checked) => {
                    reviewed.extend(files);
                    found.extend(checked.found);
                    skipped.extend(checked.skipped);
                }
                Err(problem) => {
                    let reason = format!("its review failed: {}", problem.detail.trim_end_matches('.'));
                    left_out.extend(files.into_iter().map(|file| LeftOut { file, reason: reason.clone() }));
                    failures.push(problem);
                    complete = false;
                }
            }
        }
        if let Some(problem) = failures.into_iter().next().filter(|_| reviewed.is_empty()) {
            return Err(problem);
        }

        // A large file is in several parts.
        let mut named = HashSet::new();
        left_out.retain(|entry| named.insert(entry.file.clone()));
        reviewed.retain(|file| named.insert(file.clone()));
        let review = Review {
            root: context.workspace().root().into(),
            repository,
            title: diff.title(),
            comparison: diff.comparison.clone(),
            reviewed,
            left_out,
            complete,
            findings: Vec::new(),
            dismissed: 0,
            skipped,
            gravest_skipped: found.iter().filter_map(|checked| checked.as_ref().err().copied()).max(),
        };
        let found = found.into_iter().flatten().collect();
        Ok(RunResult::Reviewed { review: Box::new(stored::save(&context, &diff, review, found).await?) })
    }

    /// Half of a request's capacity stays free, for the files that the model reads and the findings that it submits.
    fn part_size(&self, context: &ToolContext) -> usize {
        let size = |block: &Block| if let Block::Context { text, .. } = block { text.len() } else { 0 };
        let fixed = OVERHEAD_BYTES + self.prompt.len() + self.context.iter().map(size).sum::<usize>();
        (context.run_context.request_capacity().saturating_sub(fixed) / 2).clamp(*PART_SIZE.start(), *PART_SIZE.end())
    }

    async fn review_part(
        self: Arc<Self>,
        Part { files, text }: Part,
        count: usize,
        diff: Arc<Diff>,
        context: ToolContext,
    ) -> (Vec<String>, Result<Checked<CheckedFinding>, Problem>) {
        let submitted = Arc::new(Mutex::new(Checked { found: Vec::new(), skipped: Vec::new() }));
        let share = if count > 1 { ", in part. Others review the rest" } else { "" };
        let definition = Definition {
            context: self.context.clone(),
            tools: Vec::new(),
            command_tools: vec![
                tools::read(diff.clone()),
                tools::search(diff.clone()),
                findings::submit(diff.clone(), submitted.clone()),
            ],
            ending: Ending::Submission { reminder: "The user sees only what you submit. Call submit_review now." },
            ..Definition::new(SYSTEM, SessionKind::Side)
        };
        let definition = definition.with_hidden_text(&format!("{}{share}:\n{}", diff.title(), fenced("", &text)));
        let outcome = context.delegate("review", self.prompt.clone(), definition).await;
        (files, outcome.map(|_| std::mem::replace(&mut *submitted.lock(), Checked::from_iter([]))))
    }
}
