//! The error type for requests to a server.

use std::error::Error;
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::transport::{AuthError, DynamicTransportError};

/// The reason why a request to a server failed. The text may contain secrets.
#[derive(Debug, Clone, thiserror::Error)]
pub enum ServerError {
    /// The server is working, and answered with this error.
    #[error("{0}")]
    Refused(String),
    #[error("it needs a login")]
    NeedsLogin,
    #[error("it closed the connection")]
    Closed,
    #[error("{0}")]
    Broken(String),
}

impl ServerError {
    pub fn timed_out(limit: Duration, setting: &str) -> Self {
        Self::Broken(format!("it gave no answer within its `{setting}` of {} s", limit.as_secs_f64()))
    }
}

impl From<ServiceError> for ServerError {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::Refused(error.message.into()),
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed => Self::Closed,
            ServiceError::Timeout { timeout } => Self::timed_out(timeout, "timeout"),
            ServiceError::UnexpectedResponse => Self::Broken("its answer does not fit the request".into()),
            other => Self::Broken(other.to_string()),
        }
    }
}

impl From<DynamicTransportError> for ServerError {
    fn from(DynamicTransportError { error, .. }: DynamicTransportError) -> Self {
        match error.downcast::<StreamableHttpError<reqwest::Error>>() {
            Ok(error) => (*error).into(),
            Err(error) => error.downcast().map_or_else(|other| Self::Broken(other.to_string()), |error| *error),
        }
    }
}

impl From<StreamableHttpError<reqwest::Error>> for ServerError {
    fn from(error: StreamableHttpError<reqwest::Error>) -> Self {
        match error {
            StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_) => Self::NeedsLogin,
            // Some servers send a 401 without the required `WWW-Authenticate` header.
            StreamableHttpError::UnexpectedServerResponse(message) if message.starts_with("HTTP 401") => {
                Self::NeedsLogin
            }
            StreamableHttpError::Auth(error) => error.into(),
            StreamableHttpError::Client(error) => error.into(),
            StreamableHttpError::TransportChannelClosed => Self::Closed,
            other => Self::Broken(other.to_string()),
        }
    }
}

impl From<AuthError> for ServerError {
    fn from(error: AuthError) -> Self {
        match error {
            AuthError::AuthorizationRequired => Self::NeedsLogin,
            AuthError::HttpError(error) => error.into(),
            other => Self::Broken(with_root(&other)),
        }
    }
}

/// Leaves out the URL, which may contain a key.
impl From<reqwest::Error> for ServerError {
    fn from(error: reqwest::Error) -> Self {
        match error.status() {
            Some(reqwest::StatusCode::UNAUTHORIZED) => Self::NeedsLogin,
            _ => Self::Broken(with_root(&error.without_url())),
        }
    }
}

fn with_root(error: &dyn Error) -> String {
    let root = std::iter::successors(error.source(), |&cause| cause.source()).last();
    root.map_or_else(|| error.to_string(), |root| format!("{error}: {root}"))
}
