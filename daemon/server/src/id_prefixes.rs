//! Replaces a unique prefix of an id with the whole id, before a request is routed. No route has to know about prefixes.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::Uri;
use vantage_agent::Agent;
use vantage_protocol::{ID_LENGTH, Problem, RunId, complete_id};

use crate::error::ApiError;
use crate::extract::invalid;

#[derive(Clone, Copy)]
enum IdKind {
    Session,
    Run,
    Approval,
    Review,
}

/// The starts of paths that an id follows.
const PATHS: [(&str, IdKind); 4] = [
    ("/v1/sessions/", IdKind::Session),
    ("/v1/runs/", IdKind::Run),
    ("/v1/approvals/", IdKind::Approval),
    ("/v1/reviews/", IdKind::Review),
];
const PARAMETERS: [(&str, IdKind); 2] = [("session=", IdKind::Session), ("run=", IdKind::Run)];

pub async fn expand(State(agent): State<Arc<Agent>>, mut request: Request) -> Result<Request, ApiError> {
    let mut path = request.uri().path().to_owned();
    let mut has_changed = false;
    for (start, kind) in PATHS {
        if let Some(given) = path.strip_prefix(start).and_then(|rest| rest.split('/').next())
            && let Some(id) = complete(&agent, kind, given).await?
        {
            path.replace_range(start.len()..start.len() + given.len(), &id);
            has_changed = true;
        }
    }
    let mut pairs: Vec<String> =
        request.uri().query().into_iter().flat_map(|query| query.split('&')).map(Into::into).collect();
    for (name, kind) in PARAMETERS {
        if let Some(pair) = pairs.iter_mut().find(|pair| pair.starts_with(name))
            && let Some(id) = complete(&agent, kind, &pair[name.len()..]).await?
        {
            *pair = format!("{name}{id}");
            has_changed = true;
        }
    }
    if has_changed {
        let target = if pairs.is_empty() { path } else { format!("{path}?{}", pairs.join("&")) };
        *request.uri_mut() = target.parse::<Uri>().map_err(|error| invalid("path", &error.to_string()))?;
    }
    Ok(request)
}

/// Completes the id of a run that a request's body names.
pub async fn whole_run_id(agent: &Agent, run: Option<RunId>) -> Result<Option<RunId>, Problem> {
    let Some(run) = run else { return Ok(None) };
    Ok(Some(complete(agent, IdKind::Run, run.as_str()).await?.map_or(run, Into::into)))
}

/// Returns `None` if `given` is a whole id or starts none. The route then reports an id that does not exist.
async fn complete(agent: &Agent, kind: IdKind, given: &str) -> Result<Option<String>, Problem> {
    if !(1..ID_LENGTH).contains(&given.len()) || !given.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(None);
    }
    let prefix = given.to_ascii_lowercase();
    let (ids, noun) = match kind {
        IdKind::Session => (agent.store().session_ids_from(&prefix).await?, "session"),
        IdKind::Run => (agent.store().run_ids_from(&prefix).await?, "run"),
        IdKind::Review => (agent.store().review_ids_from(&prefix).await?, "review"),
        IdKind::Approval => (agent.approvals.list().iter().map(|it| it.id.to_string()).collect(), "approval"),
    };
    Ok(complete_id(&prefix, ids.iter().map(String::as_str), noun)?.map(Into::into))
}
