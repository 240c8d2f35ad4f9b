//! Serving HTTP/1.1 on a listener.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::Request;
use axum::response::IntoResponse;
use axum::serve::Listener;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio_util::task::TaskTracker;
use vantage_agent::Agent;
use vantage_protocol::Problem;

use super::seats::{Room, Visitor};
use crate::error::Refusal;
use crate::remote::{Guard, OPEN_ROUTES};
use crate::router;

/// For a request's line and headers.
const HEAD_LIMIT: usize = 64 << 10;
/// Enough for all the connections and runs that are allowed, and the most that macOS grants.
const DESCRIPTORS: u64 = 10_240;

/// So that both kinds of socket share one copy of the HTTP code.
trait Socket: AsyncRead + AsyncWrite + Unpin + Send {}
impl<T: AsyncRead + AsyncWrite + Unpin + Send> Socket for T {}

/// Until the daemon is stopping and the requests under way are answered. Without a guard, every request is let in.
pub async fn serve(mut listener: impl Listener, guard: Option<Arc<Guard>>, router: Router, agent: Arc<Agent>) {
    make_room_for_descriptors();
    let (mut room, connections) = (Room::new(), TaskTracker::new());
    loop {
        let socket = tokio::select! {
            (socket, _) = listener.accept() => Box::new(socket),
            () = agent.until_stopping() => break,
        };
        connections.spawn(converse(socket, room.enter(), guard.clone(), router.clone(), agent.clone()));
    }
    drop(listener);
    connections.close();
    connections.wait().await;
}

async fn converse(
    socket: Box<dyn Socket>,
    visitor: Arc<Visitor>,
    guard: Option<Arc<Guard>>,
    router: Router,
    agent: Arc<Agent>,
) {
    let service = service_fn(|request: Request<Incoming>| {
        let (mut request, router) = (request.map(Body::new), router.clone());
        let admitted = admit(&request, guard.as_deref(), &visitor);
        request.extensions_mut().insert(visitor.clone());
        async move {
            Ok::<_, Infallible>(match admitted {
                Ok(()) => router::answer(router, request).await,
                Err(problem) => Refusal(problem).into_response(),
            })
        }
    });
    let connection = http1::Builder::new().max_header_size(HEAD_LIMIT).serve_connection(TokioIo::new(socket), service);
    let mut connection = pin!(connection.with_upgrades());
    tokio::select! {
        biased;
        _ = &mut connection => {}
        () = visitor.until_shown_out() => {}
        () = agent.until_stopping() => {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}

fn admit(request: &Request, guard: Option<&Guard>, visitor: &Visitor) -> Result<(), Problem> {
    guard.map_or(Ok(()), |guard| guard.check(request))?;
    match request.uri().path() {
        // A daemon that is full can still be stopped.
        "/v1/shutdown" => Ok(()),
        path if OPEN_ROUTES.contains(&path) => Ok(()),
        _ => visitor.sit(),
    }
}

/// The usual soft limit, 256 or 1024, would run out before the daemon's own limits do.
fn make_room_for_descriptors() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.map_or(DESCRIPTORS, |maximum| maximum.min(DESCRIPTORS));
    if current.is_some_and(|current| current < wanted)
        && let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum })
    {
        tracing::warn!(%error, "cannot raise the limit on open files");
    }
}
