//! Compares the attempts at one prompt.

use vantage_protocol::{
    Attempt, BestOf, ErrorCode, Problem, RankedAttempt, RunStatus, format_dollars, format_duration,
};

use crate::Agent;

const HEADINGS: [&str; 8] = ["#", "Model", "Result", "Files", "Lines", "Time", "Cost", "Conversation"];

pub async fn best_of(agent: &Agent, id: &str) -> Result<BestOf, Problem> {
    let stored = agent.store.worktrees(Some(id)).await?.into_iter();
    let mut attempts: Vec<_> =
        stored.filter_map(|stored| Some(RankedAttempt { attempt: stored.attempt?, session: stored.session })).collect();
    if attempts.is_empty() {
        return Err(ErrorCode::NotFound.because(format!("There are no attempts with the id `{id}`.")));
    }
    attempts.sort_by_key(|ranked| rank(&ranked.attempt));
    let finished = attempts.iter().all(|ranked| ranked.attempt.status.is_some());
    Ok(BestOf { id: id.into(), finished, table: table(&attempts), attempts })
}

/// The attempt's result in a word or two.
pub(crate) fn verdict(attempt: &Attempt) -> &'static str {
    match (attempt.status, attempt.passed) {
        (_, Some(true)) => "check passed",
        (_, Some(false)) => "check failed",
        (None, _) => "running",
        (Some(RunStatus::Completed), _) => "not checked",
        (Some(RunStatus::Failed), _) => "run failed",
        (Some(RunStatus::Cancelled), _) => "cancelled",
        (Some(RunStatus::Interrupted), _) => "interrupted",
    }
}

/// A smaller rank is better. An attempt that has changed nothing is not the smallest change.
fn rank(attempt: &Attempt) -> impl Ord + use<> {
    let Attempt { status, passed, files, lines, cost, duration_ms, .. } = *attempt;
    let microdollars = (cost.unwrap_or(0.0) * 1e6) as u64;
    let outcome = (passed != Some(true), status != Some(RunStatus::Completed), files == 0);
    (outcome, lines.added + lines.removed, microdollars, duration_ms)
}

fn table(attempts: &[RankedAttempt]) -> Vec<String> {
    let cells = |RankedAttempt { session, attempt }: &RankedAttempt| {
        [
            attempt.number.to_string(),
            attempt.model.clone(),
            verdict(attempt).into(),
            attempt.files.to_string(),
            attempt.lines.to_string(),
            format_duration(attempt.duration_ms),
            attempt.cost.map_or("-".into(), format_dollars),
            session.to_string(),
        ]
    };
    let rows: Vec<_> = [HEADINGS.map(String::from)].into_iter().chain(attempts.iter().map(cells)).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let line = |row: &[String; 8]| {
        let padded: Vec<_> = row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column))).collect();
        padded.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}
