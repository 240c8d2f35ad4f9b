//! Reports the state of a run, for a client that does not follow its events.

use futures::StreamExt;
use vantage_protocol::{ErrorCode, Event, Problem, Run, RunAccepted, RunId, RunState};

use crate::Agent;
use crate::conversation::Cursor;

/// Returns the run as it is now.
pub async fn get(agent: &Agent, id: RunId) -> Result<Run, Problem> {
    state(agent, &find(agent, id).await?).await
}

/// Returns the run once it has ended, or once it waits for an approval. Nobody else may be there to answer.
pub async fn wait(agent: &Agent, id: RunId) -> Result<Run, Problem> {
    let accepted = find(agent, id).await?;
    let is_working = |run: &Run| matches!(run.status, RunState::Queued | RunState::Running);
    let mut run = state(agent, &accepted).await?;
    if !is_working(&run) {
        return Ok(run);
    }
    let mut events = agent.sessions.run_events(&accepted).await?;
    while is_working(&run) {
        match events.next().await.map(|next| next.event) {
            Some(Event::ApprovalRequested { .. }) => run = state(agent, &accepted).await?,
            Some(event) => end(&mut run, event),
            None => {
                let detail = format!("The daemon has stopped before run {} ended.", run.id);
                return Err(ErrorCode::DaemonUnavailable.because(detail));
            }
        }
    }
    Ok(run)
}

async fn find(agent: &Agent, id: RunId) -> Result<RunAccepted, Problem> {
    let missing = || ErrorCode::NotFound.because(format!("There is no run `{id}`."));
    let (session, after) = agent.store().start_of_run(&id).await?.ok_or_else(missing)?;
    Ok(RunAccepted { id, session, cursor: Cursor::at(after).to_string() })
}

async fn state(agent: &Agent, RunAccepted { id, session, .. }: &RunAccepted) -> Result<Run, Problem> {
    let open_runs = agent.sessions.conversation(session).await?.open_runs();
    let approval = agent.approvals.list().into_iter().find(|approval| approval.run == *id);
    let open = open_runs.iter().find(|run| run.id == *id);
    let status = match open {
        _ if approval.is_some() => RunState::Waiting,
        Some(open) if !open.started => RunState::Queued,
        _ => RunState::Running,
    };
    let mut run =
        Run { id: id.clone(), session: session.clone(), status, result: None, error: None, totals: None, approval };
    if open.is_none()
        && let Some(event) = agent.store().end_of_run(session, id).await?
    {
        end(&mut run, event);
    }
    Ok(run)
}

/// Does nothing unless the event is the run's end.
fn end(run: &mut Run, event: Event) {
    if let Event::RunFinished { status, result, error, totals, .. } = event {
        run.status = status.into();
        run.result = result;
        run.error = error;
        run.totals = totals;
        run.approval = None;
    }
}
