//! `bash`: decides where a command line runs, and what the gate must know about it.

use std::sync::Arc;

use futures::FutureExt;
use schemars::JsonSchema;
use serde::Deserialize;
use vantage_agent::{Findings, Plan, RunContext, Tool, ToolContext, ToolError};
use vantage_policy::{CommandKind, Concern, Confinement, Effect};
use vantage_workspace::blocking;

use super::command::Command;
use super::sandbox;
use super::state::Shells;
use crate::{patch, paths};

const SHORT_COMMAND_BYTES: usize = 40;

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    command: String,
    /// Seconds, 120 by default
    timeout: Option<f64>,
    /// Keep it running as a job, e.g. a server
    background: Option<bool>,
    /// Ask to leave the sandbox, if it was in the way
    unconfined: Option<bool>,
    // The folder for this command only.
    #[schemars(extend("unlisted" = true))]
    workdir: Option<String>,
}

pub fn tool(shells: Arc<Shells>) -> Tool {
    let description = "Run a command in bash, with no terminal or input. The folder and exports carry over.";
    Tool::new("bash", description, move |arguments, context| plan(arguments, &shells, context))
}

fn plan(arguments: Arguments, shells: &Shells, context: ToolContext) -> Result<Plan, ToolError> {
    let Arguments { command: line, timeout, background, unconfined, workdir } = arguments;
    let run_context = context.run_context.clone();
    let shell = shells.of(context.session());
    let top_level_shell = shells.of(&context.author.session);
    let confinement = match run_context.has_sandbox() {
        false => Confinement::Unavailable,
        true if unconfined == Some(true) => Confinement::Lifted,
        true => Confinement::Writable,
    };
    let root = run_context.workspace.root();
    let current = Some(shell.lock().folder(root)).filter(|it| !confinement.is_confined() || it.starts_with(root));
    let folder = match &workdir {
        Some(workdir) => paths::place(workdir, &context)?,
        None => run_context.workspace.place(current.unwrap_or(root.into())),
    };
    if let Some(plan) = patch::plan_command(&line, &folder.real, &context) {
        return plan;
    }
    let notes = [
        (folder.real != root).then(|| format!("(in {folder})")),
        (background == Some(true)).then(|| "(in the background)".into()),
        (confinement == Confinement::Lifted).then(|| "(outside the sandbox)".into()),
    ];
    let title = title_of(&line, notes.into_iter().flatten().collect());

    let inspection = inspect(run_context.clone(), shell.lock().sandbox.clone(), line.clone(), confinement).shared();
    let findings = inspection
        .clone()
        .map(|Inspection { confinement, concerns, .. }| Findings { effect: Effect::Shell(confinement), concerns });
    let work = {
        let title = title.clone();
        let folder = folder.real.clone();
        async move {
            let Inspection { kind, confinement, concerns } = inspection.await;
            let command = Command {
                line,
                title,
                folder,
                keeps_folder: workdir.is_none(),
                timeout,
                is_background: background == Some(true),
                kind,
                is_confined: confinement.is_confined(),
                may_lack_undo: concerns.iter().any(|concern| matches!(concern, Concern::NoUndo(_))),
                shell,
                top_level_shell,
                context,
            };
            command.run().await
        }
    };
    let plan = Plan::new(title, Effect::Shell(confinement), work).touching("", &folder).inspected(findings);
    if confinement != Confinement::Unavailable {
        return Ok(plan);
    }
    // With no sandbox every command is unconfined, so a rule that says `unconfined` applies to it.
    Ok(plan.with_normalized_argument("unconfined", "true").with_hint(installation_hint(&run_context)))
}

/// The notes come before a long command, since a client may cut the end of a title.
fn title_of(line: &str, mut notes: Vec<String>) -> String {
    let is_long = line.len() > SHORT_COMMAND_BYTES || line.contains('\n');
    notes.insert(if is_long { notes.len() } else { 0 }, format!("$ {line}"));
    notes.join(" ")
}

#[derive(Clone)]
struct Inspection {
    kind: CommandKind,
    confinement: Confinement,
    concerns: Vec<Concern>,
}

async fn inspect(
    run_context: Arc<RunContext>,
    memory: Arc<sandbox::Memory>,
    line: String,
    mut confinement: Confinement,
) -> Inspection {
    let kind = blocking(move || CommandKind::of(&line)).await;
    if confinement.is_confined() && kind.only_looks {
        confinement = Confinement::ReadOnly;
    }
    Inspection { kind, confinement, concerns: sandbox::concerns(run_context, memory, kind, confinement).await }
}

fn installation_hint(run_context: &RunContext) -> Option<String> {
    let obstacle = run_context.bubblewrap()?.err().filter(|_| cfg!(target_os = "linux"))?;
    Some(format!("With a sandbox, most commands would run without a question. There is none, because {obstacle}."))
}
