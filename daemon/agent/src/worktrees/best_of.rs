//! Runs one prompt in several worktrees, and checks each result.

use std::sync::Arc;

use parking_lot::Mutex;
use vantage_changes::{Author, Reversal};
use vantage_protocol::{
    ApprovalMode, Attempt, BestOf, EntryBody, Env, ErrorCode, Event, NewBestOf, NewRun, Problem, RunAccepted, RunId,
    RunStatus, Session, SessionKind, ToolStatus,
};
use vantage_workspace::{Editor, Workspace};

use super::create::{NewWorktree, add};
use super::open::OpenWorktree;
use super::{best_of, describe};
use crate::sessions::new_session;
use crate::{Agent, Destination, Submission};

const MOST_ATTEMPTS: usize = 16;

/// One attempt, which has a worktree and has not started.
struct Planned {
    session: Session,
    attempt: Attempt,
    request: NewRun,
}

/// Returns once every attempt has started.
pub async fn start_best_of(agent: Arc<Agent>, origin: Workspace, new: NewBestOf) -> Result<BestOf, Problem> {
    let NewBestOf { count, models, check, mut run } = new;
    if !(models.len().max(1)..=MOST_ATTEMPTS).contains(&count) {
        let detail =
            format!("The number of attempts must be from 1 to {MOST_ATTEMPTS}, and at least that of the models.");
        return Err(ErrorCode::InvalidRequest.because(detail));
    }
    let env = run.env.get_or_insert_with(Env::current).clone();
    let approval = run.approval.take().unwrap_or(ApprovalMode::Edits);
    run.request_id = None;
    let request_for = |index: usize| {
        let mut request = run.clone();
        request.settings.extend(models.iter().cycle().nth(index).map(|model| ("model".into(), model.as_str().into())));
        request
    };
    // A request that cannot run is refused before any worktree is made.
    let mut model_names = Vec::new();
    for index in 0..models.len().max(1) {
        let prepared = agent.prepare(request_for(index), origin.clone(), None).await?;
        model_names.push(prepared.spec.run_context.model_name().to_owned());
    }
    let settings = agent.settings.load(Some(origin.root()), run.setup.clone()).await?;
    let group = RunId::generate().to_string();
    let mut planned: Vec<Planned> = Vec::new();
    for (index, model) in model_names.into_iter().cycle().take(count).enumerate() {
        let request = request_for(index);
        let chosen = request.settings.get("model").and_then(|name| name.as_str()).map(String::from);
        let session = new_session(SessionKind::Chat, origin.root().into(), chosen, approval);
        let attempt = Attempt { group: group.clone(), number: index + 1, model, ..Attempt::default() };
        let new =
            NewWorktree { origin: &origin, session, settings: &settings, env: &env, attempt: Some(attempt.clone()) };
        match add(&agent, new).await {
            Ok(session) => planned.push(Planned { session, attempt, request }),
            Err(problem) => {
                for earlier in planned {
                    let _ = agent.delete_session(earlier.session.id).await;
                }
                return Err(problem);
            }
        }
    }
    let spent = Arc::<Mutex<f64>>::default();
    let check = check.filter(|line| !line.trim().is_empty());
    for planned in planned {
        start(&agent, planned, check.as_deref(), origin.editor().cloned(), spent.clone()).await;
    }
    best_of(&agent, &group).await
}

async fn start(
    agent: &Arc<Agent>,
    Planned { session, mut attempt, request }: Planned,
    check: Option<&str>,
    editor: Option<Arc<dyn Editor>>,
    spent: Arc<Mutex<f64>>,
) {
    let check = check.map(|line| NewRun {
        prompt: line.into(),
        command: Some("check".into()),
        setup: request.setup.clone(),
        settings: request.settings.clone(),
        env: request.env.clone(),
        ..NewRun::default()
    });
    let submission = Submission { destination: Destination::Session(session.id.clone()), request, editor };
    let accepted = agent.submit_in_group(submission, spent).await;
    let agent = agent.clone();
    agent.lifecycle.clone().tasks.spawn(async move {
        let outcome = async { judge(&agent, &session, &accepted?, check, &mut attempt).await }.await;
        if let Err(problem) = outcome {
            attempt.status.get_or_insert(RunStatus::Failed);
            attempt.error = Some(problem.detail);
        }
        let record = async {
            let mut worktree = OpenWorktree::at(&agent, &session.workspace).await?;
            worktree.snapshot_of_disk().await?;
            worktree.stored.attempt = Some(attempt);
            worktree.store().await
        };
        if let Err(problem) = record.await {
            tracing::warn!(%problem, "cannot store the result of an attempt");
        }
    });
}

/// Waits for the run, measures it, and runs the check.
async fn judge(
    agent: &Arc<Agent>,
    session: &Session,
    run: &RunAccepted,
    check: Option<NewRun>,
    attempt: &mut Attempt,
) -> Result<(), Problem> {
    let conversation = agent.sessions.conversation(&session.id).await?;
    conversation.wait_until_idle().await;
    let Some(Event::RunFinished { status, error, totals, .. }) = agent.store.end_of_run(&session.id, &run.id).await?
    else {
        return Err(ErrorCode::Storage.because("The end of the run was not stored."));
    };
    attempt.status = Some(status);
    attempt.error = error.map(|problem| problem.detail);
    attempt.duration_ms = totals.map_or(0, |totals| totals.duration_ms);
    attempt.cost = totals.and_then(|totals| totals.cost);
    let worktree = OpenWorktree::at(agent, &session.workspace).await?;
    let described = describe(agent, &worktree.stored).await?;
    attempt.files = described.files;
    attempt.lines = described.lines;
    let Some(request) = check.filter(|_| status == RunStatus::Completed) else { return Ok(()) };
    // The check must not depend on a folder, a variable or a job that the model has left.
    worktree.end_shells().await?;
    drop(worktree);

    let destination = Destination::Session(session.id.clone());
    let check = agent.submit(Submission { destination, request, editor: None }).await?;
    conversation.wait_until_idle().await;
    let history = conversation.history().await?;
    let result = history.iter().rev().filter(|entry| entry.run == check.id).find_map(|entry| match &entry.body {
        EntryBody::Tool(result) => Some(result),
        _ => None,
    });
    match result {
        Some(result) if matches!(result.status, ToolStatus::Ok | ToolStatus::Failed) => {
            attempt.passed = Some(result.status == ToolStatus::Ok);
        }
        other => attempt.error = Some(format!("The check did not run. {}", other.map_or("", |result| &result.text))),
    }
    // The files that the check has written, such as a report, are not the model's work.
    let reversal = Reversal {
        owners: &[check.id.to_string()],
        includes_unknown: true,
        author: &Author::new(session.id.clone(), RunId::generate().to_string()),
        restored_runs: None,
        rows: Vec::new(),
    };
    agent.changes.revert(&Workspace::new(session.workspace.clone(), None), reversal).await?;
    Ok(())
}
