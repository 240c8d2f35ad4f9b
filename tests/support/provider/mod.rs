//! A scripted provider on loopback. It speaks every wire format, and refuses what the real services refuse.

mod anthropic;
mod chat;
mod format;
mod gemini;
mod ollama;
mod responses;
mod tools;
mod turn;

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{ConnectInfo, DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, Router};
pub use format::Format;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
pub use turn::*;

pub struct Provider {
    address: SocketAddr,
    state: Arc<Mutex<Script>>,
    server: JoinHandle<()>,
}

#[derive(Debug, Clone)]
pub struct Request {
    /// With the query, if any.
    pub path: String,
    pub headers: HeaderMap,
    /// A string, if it was not JSON.
    pub body: Value,
    /// Counts connections from 0.
    pub connection: usize,
}

type Improviser = dyn FnMut(&Request) -> Option<Turn> + Send;

#[derive(Default)]
struct Script {
    turns: VecDeque<Turn>,
    improviser: Option<Box<Improviser>>,
    replies: HashMap<String, VecDeque<(u16, Value)>>,
    log: Vec<Request>,
    peers: Vec<SocketAddr>,
}

impl Provider {
    pub async fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let state = Arc::<Mutex<Script>>::default();
        let router = Router::new().fallback(serve).layer(DefaultBodyLimit::disable()).with_state(state.clone());
        let service = router.into_make_service_with_connect_info::<SocketAddr>();
        let listener = listener.tap_io(|socket| socket.set_nodelay(true).unwrap());
        let server = tokio::spawn(async { axum::serve(listener, service).await.unwrap() });
        Self { address, state, server }
    }

    /// The bare host.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// Appends answers, one for each request to a model.
    pub fn script(&self, turns: impl IntoIterator<Item = Turn>) {
        self.state.lock().turns.extend(turns);
    }

    /// Is asked before the script is, for requests whose order cannot be known.
    pub fn improvise(&self, answer: impl FnMut(&Request) -> Option<Turn> + Send + 'static) {
        self.state.lock().improviser = Some(Box::new(answer));
    }

    /// Appends an answer for any other path, such as a list of models. The last one is repeated.
    pub fn reply(&self, path: &str, status: u16, body: Value) {
        self.state.lock().replies.entry(path.into()).or_default().push_back((status, body));
    }

    /// The requests to a model, refused ones included.
    pub fn requests(&self) -> Vec<Request> {
        self.state.lock().log.iter().filter(|request| Format::of(&request.path).is_some()).cloned().collect()
    }

    /// The requests whose path starts so.
    pub fn requests_to(&self, path: &str) -> Vec<Request> {
        self.state.lock().log.iter().filter(|request| request.path.starts_with(path)).cloned().collect()
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.server.abort();
    }
}

impl Script {
    fn connection(&mut self, peer: SocketAddr) -> usize {
        self.peers.iter().position(|known| *known == peer).unwrap_or_else(|| {
            self.peers.push(peer);
            self.peers.len() - 1
        })
    }

    fn reply(&mut self, path: &str) -> (u16, Value) {
        match self.replies.get_mut(path) {
            Some(replies) if replies.len() > 1 => replies.pop_front().unwrap(),
            Some(replies) => replies[0].clone(),
            None => (404, json!({"error": "not found"})),
        }
    }
}

async fn serve(
    State(script): State<Arc<Mutex<Script>>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let body = serde_json::from_slice(&body).unwrap_or_else(|_| String::from_utf8_lossy(&body).into());
    let mut script = script.lock();
    let path = uri.path_and_query().unwrap().to_string();
    let request = Request { path, headers, body, connection: script.connection(peer) };
    script.log.push(request.clone());

    let Some(format) = Format::of(&request.path) else {
        let (status, body) = script.reply(uri.path());
        return (StatusCode::from_u16(status).unwrap(), Json(body)).into_response();
    };
    let wire = format.wire(&request);
    let turn = match wire.check(&request) {
        Ok(()) => {
            let improvised = script.improviser.as_mut().and_then(|improvise| improvise(&request));
            improvised
                .or_else(|| script.turns.pop_front())
                .unwrap_or_else(|| Turn::error(400, "the script has no turn left"))
        }
        Err(fault) => Turn::error(400, &format!("invalid request: {fault}")),
    };
    turn.respond(wire, script.log.len())
}
