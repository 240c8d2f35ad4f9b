//! Code review: the `review` command, pull requests, and baselines for the user's own review.
//!
//! A review goes through these steps. `target` finds the diff. `passages` cuts it into whole functions, and `earlier`
//! leaves out those that were reviewed before. `parts` packs the rest into requests, each with its `callers` and the
//! `overview`. Each part is a run of its own, which ends in a `submission`. `matching` recognises the findings that are
//! known already, `verify` checks the others, and `saving` turns them into threads.

pub mod baseline;
mod callers;
mod dismissed;
mod earlier;
mod finding;
mod fix;
mod generated;
mod matching;
mod overview;
mod parts;
mod passages;
mod prove;
pub mod pull_request;
pub mod report;
mod reviewer;
mod saving;
mod secret_files;
mod stored;
mod submission;
mod target;
mod thread_rules;
mod tools;
mod unseen_source;
mod verify;
mod versions;

use std::sync::Arc;

use futures::FutureExt;
use vantage_agent::{Command, Definition, Ending, Invocation, RunContext};
use vantage_protocol::{ErrorCode, Problem, Runtime, SessionKind};

use crate::buddy::with_lens_and_context;
pub use fix::fix;
pub(crate) use fix::has_applied_fix;
use reviewer::Reviewer;
pub use stored::{dismiss, forget_dismissals, get, list};
use target::ReviewTarget;
pub(crate) use thread_rules::rules_for_thread;

const SYSTEM: &str = include_str!("prompts/review.md");

pub(crate) fn commands() -> Vec<Command> {
    vec![Command {
        own_model: |settings| settings.review.model.as_ref(),
        works_without_model: true,
        // The working tree may be the change under review. Each part gets the rules of the base instead.
        skips_instructions: true,
        ..Command::new("review", |invocation| define(invocation).boxed())
    }]
}

async fn define(invocation: Invocation) -> Result<Definition, Problem> {
    let Invocation { args, run_context, .. } = &invocation;
    if invocation.runtime == Runtime::Completion {
        let detail =
            "A review is submitted through a tool, and the completion runtime has no tools. Use runtime=agent.";
        return Err(ErrorCode::InvalidRequest.because(detail));
    }
    let target = ReviewTarget::of(args)?;
    if let Some(problem) = &invocation.model_problem {
        // A secret file is reported even with no model.
        let has_secret =
            async { Some(!secret_files::findings(&target.resolve(run_context).await.ok()?.versions).await.is_empty()) };
        if target.is_pull_request() || has_secret.await != Some(true) {
            return Err(problem.clone());
        }
    }
    if args.prove {
        check_sandbox(run_context.clone()).await?;
    }
    let definition = || Definition { tools: Vec::new(), ..Definition::new(SYSTEM, SessionKind::Single) };
    let prompt = Some(invocation.prompt.trim()).filter(|prompt| !prompt.is_empty()).unwrap_or("Review the change.");
    let reviewer = Arc::new(Reviewer {
        target,
        paths: args.paths.clone(),
        prompt: prompt.into(),
        lens: args.lens.as_ref().map(|lens| format!("{} {}", lens.mode, lens.text)).unwrap_or_default(),
        context: with_lens_and_context(definition(), &invocation).await?.context,
        is_full: args.full,
        proves: args.prove,
        model_problem: invocation.model_problem.clone(),
    });
    let ending = Ending::Work(Box::new(move |context| reviewer.clone().run(context).boxed()));
    Ok(Definition { default_prompt: Some(prompt.into()), ending, ..definition() })
}

async fn check_sandbox(run_context: Arc<RunContext>) -> Result<(), Problem> {
    let cause = match vantage_workspace::blocking(move || run_context.bubblewrap()).await {
        Some(Ok(_)) => return Ok(()),
        Some(Err(cause)) => cause,
        None => "`shell.sandbox` is off".into(),
    };
    Err(ErrorCode::Forbidden.because(format!(
        "--prove runs the code under review, so it needs the sandbox. There is none, because {cause}."
    )))
}
