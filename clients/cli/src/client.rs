//! HTTP over the daemon's socket.

use std::time::Duration;

use eventsource_stream::Eventsource;
use futures::{Stream, StreamExt};
use reqwest::{Method, RequestBuilder, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use vantage_config::Paths;
use vantage_protocol::{ErrorCode, Health, Problem};

/// A daemon that is up answers its health in microseconds.
const PROBE_LIMIT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Client(reqwest::Client);

impl Client {
    pub fn new(paths: &Paths) -> Result<Self, Problem> {
        // A socket needs no TLS roots, and loading them takes longer than all the rest.
        Ok(Self(
            reqwest::Client::builder()
                .unix_socket(paths.socket())
                .no_proxy()
                .tls_certs_only([])
                .build()
                .map_err(lost)?,
        ))
    }

    /// `None` if no daemon is running.
    pub async fn health(&self) -> Result<Option<Health>, Problem> {
        match self.request(Method::GET, "/v1/health").timeout(PROBE_LIMIT).send().await {
            Ok(response) => response.json().await.map_err(lost),
            Err(error) if error.is_timeout() => {
                Err(ErrorCode::DaemonUnavailable.because("The daemon is running but does not answer. End its process."))
            }
            Err(_) => Ok(None),
        }
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.0.request(method, format!("http://vantage{path}"))
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.request(Method::GET, path)
    }

    pub fn post(&self, path: &str, body: &impl Serialize) -> RequestBuilder {
        self.request(Method::POST, path).json(body)
    }
}

/// For a command that outlasts daemons: finds or starts one for each piece of work.
pub struct Dialer {
    pub paths: Paths,
    /// The start lock would block this process's one thread against itself.
    turn: Mutex<()>,
}

impl Dialer {
    pub fn new(paths: &Paths) -> Self {
        Self { paths: paths.clone(), turn: Mutex::default() }
    }

    pub async fn connect(&self) -> Result<Client, Problem> {
        let _turn = self.turn.lock().await;
        crate::launch::connect(&self.paths).await
    }
}

/// Text as one segment of a route, whatever is in it.
pub fn segment(text: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC)
}

/// The current folder, for a `workspace` parameter.
pub fn here() -> Result<String, Problem> {
    let unusable = |error| format!("The current folder is unusable: {error}. Change to one that exists.");
    Ok(std::env::current_dir()
        .map_err(|error| ErrorCode::WorkspaceNotFound.because(unusable(error)))?
        .to_string_lossy()
        .into())
}

/// Sends a request, and gives the daemon's problem if it refuses.
pub async fn send(request: RequestBuilder) -> Result<Response, Problem> {
    let response = request.send().await.map_err(lost)?;
    if response.status().is_success() { Ok(response) } else { Err(response.json().await.map_err(lost)?) }
}

pub async fn fetch<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Problem> {
    send(request).await?.json().await.map_err(lost)
}

/// The events of a stream, less those of types that this build does not know. It ends if the connection does.
pub async fn events<T: DeserializeOwned>(request: RequestBuilder) -> Result<impl Stream<Item = T> + Unpin, Problem> {
    let messages = send(request).await?.bytes_stream().eventsource();
    let whole = messages.scan((), |(), message| std::future::ready(message.ok()));
    Ok(whole.filter_map(|message| std::future::ready(serde_json::from_str(&message.data).ok())))
}

fn lost(error: reqwest::Error) -> Problem {
    let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
    let cause = cause.map(ToString::to_string).unwrap_or_default();
    ErrorCode::DaemonUnavailable.because(format!("Lost the connection to the daemon: {cause}. Try again."))
}
