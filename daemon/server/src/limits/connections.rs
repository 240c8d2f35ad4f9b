//! Serves HTTP/1.1 on a listener, within the limits on connections.
//!
//! This accept loop replaces `axum::serve`, which cannot enforce two limits of `docs/reference/limits.md`. It has no setting for
//! the size of a request's headers, and it cannot close the oldest idle connection.

use std::pin::pin;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::serve::Listener;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::task::TaskTracker;
use tower::ServiceExt;
use tower_http::validate_request::ValidateRequest;
use vantage_agent::Agent;

use super::slots::{ConnectionLimiter, Slot};
use crate::error::ApiError;
use crate::remote::OPEN_ROUTES;

/// The largest size of a request line with its headers.
const HEADER_LIMIT: usize = 64 << 10;
/// Enough open files for all allowed connections and runs. It is also the most that macOS grants.
const OPEN_FILE_LIMIT: u64 = 10_240;

/// Serves until the daemon is stopping and the requests in progress are answered.
pub async fn serve(mut listener: impl Listener, router: Router, agent: Arc<Agent>) {
    raise_open_file_limit();
    let mut limiter = ConnectionLimiter::new();
    let connections = TaskTracker::new();
    loop {
        let socket = tokio::select! {
            (socket, _) = listener.accept() => Box::new(socket),
            () = agent.lifecycle.until_stopping() => break,
        };
        connections.spawn(serve_connection(socket, limiter.add(), router.clone(), agent.clone()));
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

/// Middleware that counts a request's connection as active, and refuses the request if too many are.
#[derive(Clone)]
pub struct ActiveLimit;

impl ValidateRequest<Body> for ActiveLimit {
    type ResponseBody = Body;

    fn validate(&mut self, request: &mut Request) -> Result<(), Response> {
        let path = request.uri().path();
        // A daemon at its limit can still be stopped.
        let is_exempt = path == "/v1/shutdown" || OPEN_ROUTES.contains(&path);
        match request.extensions().get::<Arc<Slot>>() {
            Some(slot) if !is_exempt => slot.activate().map_err(|problem| ApiError(problem).into_response()),
            _ => Ok(()),
        }
    }
}

/// Lets Unix and TCP sockets share one compiled copy of the HTTP code.
trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

async fn serve_connection(socket: Box<dyn Socket>, slot: Arc<Slot>, router: Router, agent: Arc<Agent>) {
    let service = service_fn(|request: Request<Incoming>| {
        let mut request = request.map(Body::new);
        request.extensions_mut().insert(slot.clone());
        router.clone().oneshot(request)
    });
    let connection =
        http1::Builder::new().max_header_size(HEADER_LIMIT).serve_connection(TokioIo::new(socket), service);
    let mut connection = pin!(connection.with_upgrades());
    tokio::select! {
        biased;
        _ = &mut connection => {}
        () = slot.evicted() => {}
        () = agent.lifecycle.until_stopping() => {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}

/// The usual soft limit is 256 or 1024 files, which would run out before the daemon reaches its own limits.
fn raise_open_file_limit() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(OPEN_FILE_LIMIT, |maximum| maximum.min(OPEN_FILE_LIMIT));
    if current.is_some_and(|current| current < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })
    {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}
