//! The commands that start a run, and how each result is shown.

use lsp_types::MessageType;
use vantage_protocol::{AnnotationScope, CommandArgs, Context, Env, NewRun, Problem, Review, RunAccepted, RunResult};

use super::invocation::Invocation;
use crate::lsp::runs::{self, Outcome};

pub async fn explain(invocation: &Invocation) -> Result<(), Problem> {
    let prompt = invocation.arguments.text.clone().unwrap_or_default();
    run(invocation, "Explaining", NewRun { prompt, context: vec![invocation.code()?], ..command("explain") }).await
}

pub async fn annotate(invocation: &Invocation) -> Result<(), Problem> {
    let mut code = invocation.code()?;
    let mut args = CommandArgs::default();
    if let Context::Code { range, cursor, .. } = &mut code
        && (cursor.take().is_some() || range.is_none())
    {
        *range = None;
        args.scope = Some(AnnotationScope::Buffer);
    }
    run(invocation, "Annotating", NewRun { args, context: vec![code], ..command("annotate") }).await
}

/// The command's text names the base to compare with.
pub async fn review(invocation: &Invocation) -> Result<(), Problem> {
    let args = CommandArgs { base: invocation.arguments.text.clone(), ..CommandArgs::default() };
    run(invocation, "Reviewing", NewRun { args, ..command("review") }).await
}

pub async fn rewrite(invocation: &Invocation) -> Result<(), Problem> {
    let request = NewRun { prompt: invocation.text()?.into(), context: vec![invocation.code()?], ..command("rewrite") };
    run(invocation, "Rewriting", request).await
}

/// The daemon chooses the command that suits the action's mode.
pub async fn action(invocation: &Invocation) -> Result<(), Problem> {
    let name = invocation.id()?;
    let prompt = format!("/{name} {}", invocation.arguments.text.as_deref().unwrap_or_default()).trim_end().into();
    let context = invocation.arguments.uri.as_ref().map(|_| invocation.code()).transpose()?.into_iter().collect();
    run(invocation, &format!("Running /{name}"), NewRun { prompt, context, ..command("chat") }).await
}

fn command(name: &str) -> NewRun {
    NewRun { command: Some(name.into()), env: Some(Env::current()), ..NewRun::default() }
}

async fn run(invocation: &Invocation, title: &str, request: NewRun) -> Result<(), Problem> {
    let Invocation { server, socket, .. } = invocation;
    let accepted: RunAccepted = socket.post(&invocation.route("/v1/runs"), &request).await?;
    let summary = match runs::follow(server, socket, &accepted, title).await? {
        Outcome::Cancelled => "Cancelled.".into(),
        Outcome::Completed(Some(RunResult::Answer { markdown })) => return invocation.show_answer(&markdown).await,
        Outcome::Completed(Some(RunResult::Reviewed { review })) => {
            report_review(invocation, &review);
            return Ok(());
        }
        Outcome::Completed(Some(RunResult::Edited { applied, skipped, .. })) => {
            let summary = if applied == 0 { "Nothing was changed." } else { "The change is a pending hunk." };
            with_skipped(summary.into(), &skipped)
        }
        Outcome::Completed(Some(RunResult::Annotated { annotations, skipped })) => {
            with_skipped(format!("Annotations: {}.", annotations.len()), &skipped)
        }
        Outcome::Completed(_) => "Done.".into(),
    };
    invocation.inform(&summary);
    Ok(())
}

fn report_review(invocation: &Invocation, review: &Review) {
    if review.reviewed.is_empty() && review.left_out.is_empty() {
        invocation.inform("There are no saved changes to review.");
    } else if review.complete {
        invocation.inform(&with_skipped(format!("Review: {}.", review.counts()), &review.skipped));
    } else {
        let left_out: Vec<_> = review.left_out.iter().map(|it| format!("{} ({})", it.file, it.reason)).collect();
        let message = format!("The review is incomplete: {}. Left out: {}.", review.counts(), left_out.join(", "));
        invocation.server.peer.show(MessageType::WARNING, &message);
    }
}

fn with_skipped(summary: String, skipped: &[String]) -> String {
    if skipped.is_empty() { summary } else { format!("{summary} Skipped: {}", skipped.join("; ")) }
}
