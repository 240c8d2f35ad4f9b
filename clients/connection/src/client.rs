//! An HTTP client for the daemon's Unix socket.

use std::time::Duration;

use eventsource_stream::Eventsource;
use futures::{Stream, StreamExt};
use reqwest::{Method, RequestBuilder, Response};
use serde::Serialize;
use serde::de::DeserializeOwned;
use vantage_config::Paths;
use vantage_protocol::{Check, Env, ErrorCode, Health, Problem};

/// The timeout of a health check. A working daemon answers in microseconds.
const HEALTH_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Client(reqwest::Client);

impl Client {
    pub fn new(paths: &Paths) -> Result<Self, Problem> {
        // A Unix socket needs no TLS roots, and loading them would be the slowest part of start-up.
        Ok(Self(
            reqwest::Client::builder()
                .unix_socket(paths.socket())
                .no_proxy()
                .tls_certs_only([])
                .build()
                .map_err(connection_lost)?,
        ))
    }

    /// Returns `None` if no daemon is running.
    pub async fn health(&self) -> Result<Option<Health>, Problem> {
        match self.request(Method::GET, "/v1/health").timeout(HEALTH_TIMEOUT).send().await {
            Ok(response) => response.json().await.map_err(connection_lost),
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

/// Returns a session's route, followed by `rest`.
pub fn session_route(session: &(impl ToString + ?Sized), rest: &str) -> String {
    format!("/v1/sessions/{}{rest}", segment(&session.to_string()))
}

/// Tells the board that the user has seen the session's last run. A failure does not matter.
pub async fn mark_read(client: &Client, session: &(impl ToString + ?Sized)) {
    let _ = send(client.request(Method::POST, &session_route(session, "/read"))).await;
}

/// Returns this process's folder and environment, which decide the settings and the keys that the daemon uses.
pub fn local_setup() -> Result<Check, Problem> {
    Ok(Check { workspace: Some(current_folder()?.into()), env: Some(Env::current()), ..Check::default() })
}

/// Percent-encodes `text` as one segment of a route.
pub fn segment(text: &str) -> impl std::fmt::Display {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC)
}

/// Returns the current folder, for use as a `workspace` parameter.
pub fn current_folder() -> Result<String, Problem> {
    let unusable = |error| format!("The current folder is unusable: {error}. Change to one that exists.");
    Ok(std::env::current_dir()
        .map_err(|error| ErrorCode::WorkspaceNotFound.because(unusable(error)))?
        .to_string_lossy()
        .into())
}

/// Sends a request. An error response becomes the daemon's `Problem`.
pub async fn send(request: RequestBuilder) -> Result<Response, Problem> {
    let response = request.send().await.map_err(connection_lost)?;
    if response.status().is_success() {
        return Ok(response);
    }
    Err(for_the_shell(response.json().await.map_err(connection_lost)?))
}

/// Rewords the errors that the daemon addresses to the author of an HTTP request.
fn for_the_shell(problem: Problem) -> Problem {
    if !problem.detail.contains("/openapi.json") {
        return problem;
    }
    problem.code.because(match problem.detail.strip_suffix("/openapi.json describes the API.") {
        Some(cause) => format!("{cause}`vantage --help` describes the commands."),
        None => {
            "An id or a name is empty or not valid, or the daemon is too old for this command. Check the arguments, \
                 or run `vantage stop` and try again."
                .into()
        }
    })
}

pub async fn fetch<T: DeserializeOwned>(request: RequestBuilder) -> Result<T, Problem> {
    send(request).await?.json().await.map_err(connection_lost)
}

/// Opens an event stream, and skips events of types that this build does not know. The stream ends with the connection.
pub async fn events<T: DeserializeOwned>(request: RequestBuilder) -> Result<impl Stream<Item = T> + Unpin, Problem> {
    let messages = send(request).await?.bytes_stream().eventsource();
    let received = messages.scan((), |(), message| std::future::ready(message.ok()));
    Ok(received.filter_map(|message| std::future::ready(serde_json::from_str(&message.data).ok())))
}

fn connection_lost(error: reqwest::Error) -> Problem {
    let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source()).last();
    let cause = cause.map(ToString::to_string).unwrap_or_default();
    ErrorCode::DaemonUnavailable.because(format!("Lost the connection to the daemon: {cause}. Try again."))
}
