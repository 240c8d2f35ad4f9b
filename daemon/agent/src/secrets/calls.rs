//! What the filter does to a tool call: it checks the placeholders in the call, and masks the result.

use std::path::PathBuf;
use std::sync::Arc;

use futures::FutureExt;
use serde_json::Value;
use vantage_policy::{Concern, Effect, Verdict};
use vantage_secrets::{Check, each_string};
use vantage_workspace::blocking;

use super::ScreenedOutput;
use crate::tool::Work;
use crate::{Plan, Refused, RunContext, ToolContext, ToolError, ToolOutput};

/// At most this many words of a command are tried as file names.
const COMMAND_WORDS: usize = 64;

/// Refuses a placeholder that nothing would restore, and finds out whether an edit puts a secret in a new file.
pub(crate) async fn before_gate(run_context: &RunContext, plan: &mut Plan) -> Result<(), Refused> {
    if matches!(plan.effect, Effect::Shell { .. } | Effect::Fetch(_) | Effect::Unknown) {
        let mut found = None;
        let mut arguments = Value::Object(plan.call.arguments.clone());
        each_string(&mut arguments, &mut |text| {
            found = found.take().or_else(|| run_context.filter().mentioned_placeholder(text));
        });
        if let Some(placeholder) = found {
            return Err(Refused::because(&format!(
                "{placeholder} stands for a secret, and only an edit can put the real value back. Have the program read \
                 the value from its file or variable, or ask the user to do this step"
            )));
        }
    }
    plan.find_new_secret(run_context).await;
    if let Some(preview) = plan.preview.take() {
        let secrets = run_context.agent.secrets.clone();
        let files: Vec<_> =
            plan.accesses.iter().map(|it| (it.real.clone(), run_context.workspace.show(&it.real))).collect();
        let masked = async move {
            let outcome = preview.await;
            blocking(move || {
                // The diff may start in the middle of a key, or be of a secret file outside the workspace.
                files.iter().for_each(|(path, name)| secrets.versions.learn_any_file(path, name, &secrets.filter));
                let mask = |text: &str| secrets.filter.mask(text).into_owned();
                outcome.map(|diff| mask(&diff)).map_err(|ToolError(cause)| ToolError(mask(&cause)))
            })
            .await
        };
        plan.preview = Some(masked.boxed());
    }
    Ok(())
}

/// Changes the work of a plan that has passed the gate, so that its result is masked.
pub(crate) fn with_masked_output(context: &ToolContext, mut plan: Plan) -> Plan {
    let run_context = context.run_context.clone();
    let work = plan.work;
    // No rule can allow the read of a secret file, so the user has approved this file by its name.
    let is_approved_secret = plan.call.tool == "read"
        && plan.accesses.iter().any(|access| {
            matches!(run_context.gate.judge_read(&access.real, &access.named), Verdict::Ask(Concern::Secret(_)))
        });
    if is_approved_secret {
        plan.work = async move { Ok(ToolOutput { is_approved_secret, ..work.await? }) }.boxed();
        return plan;
    }
    let is_command = matches!(plan.effect, Effect::Shell { .. });
    let first_access = plan.accesses.first().map(|access| access.real.clone());
    let folder = first_access.filter(|_| is_command).unwrap_or_else(|| run_context.workspace.root().into());
    let command = plan.call.arguments.get("command").and_then(Value::as_str).filter(|_| is_command);
    let words = command.unwrap_or_default().split(|c: char| c.is_whitespace() || "\"'`;|&<>()=".contains(c));
    let home = run_context.env.get("HOME");
    let words = words.filter(|word| !word.is_empty() && !word.starts_with('-')).take(COMMAND_WORDS);
    let named = words.map(|word| folder.join(vantage_config::expand_home(word, home)));
    let named = plan.accesses.iter().map(|access| access.real.clone()).chain(named).collect();
    let runs_programs = is_command || plan.effect == Effect::Unknown || plan.call.tool == "job";
    plan.work = masked(work, context.clone(), Sources { folder, named, runs_programs }).boxed();
    plan
}

/// Where a call's output may come from.
struct Sources {
    /// The folder that paths in the output start from.
    folder: PathBuf,
    /// The paths that the call names. They need not exist.
    named: Vec<PathBuf>,
    /// A program can change a secret file anywhere, just before or after it prints that file.
    runs_programs: bool,
}

async fn masked(work: Work, context: ToolContext, sources: Sources) -> Result<ToolOutput, ToolError> {
    let run_context = context.run_context.clone();
    if sources.runs_programs {
        run_context.refresh_secrets(Check::Quick).await;
    }
    let mut outcome = work.await;
    match sources.runs_programs {
        true => run_context.refresh_secrets(Check::Full).await,
        false => run_context.refresh_secrets_for_reading().await,
    }
    let (Ok(ToolOutput { text, .. }) | Err(ToolError(text))) = &mut outcome;
    let raw = std::mem::take(text);
    let screened = screen(run_context.clone(), raw, sources).await;
    *text = screened.text;
    // The call has had its effect, so a failure to store this must not hide its result.
    if let Err(error) = run_context.store().add_quoted_files(&context.author.reader, &screened.quoted).await {
        tracing::warn!(%error, "cannot record the files that a result quotes");
    }
    outcome
}

async fn screen(run_context: Arc<RunContext>, text: String, sources: Sources) -> ScreenedOutput {
    blocking(move || ScreenedOutput::of(&text, &sources.folder, &sources.named, &run_context)).await
}
