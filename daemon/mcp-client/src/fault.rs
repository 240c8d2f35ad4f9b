//! Why a server did not do what it was asked.

use std::error::Error;
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::transport::{AuthError, DynamicTransportError};

/// Its text may hold secrets.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Fault {
    /// It works, and answered with this error.
    #[error("{0}")]
    Refused(String),
    #[error("it needs a login")]
    NeedsLogin,
    #[error("it closed the connection")]
    Closed,
    #[error("{0}")]
    Broken(String),
}

impl Fault {
    pub fn silence(limit: Duration, setting: &str) -> Self {
        Self::Broken(format!("it gave no answer within its `{setting}` of {} s", limit.as_secs_f64()))
    }
}

impl From<ServiceError> for Fault {
    fn from(error: ServiceError) -> Self {
        match error {
            ServiceError::McpError(error) => Self::Refused(error.message.into()),
            ServiceError::TransportSend(error) => error.into(),
            ServiceError::TransportClosed => Self::Closed,
            ServiceError::Timeout { timeout } => Self::silence(timeout, "timeout"),
            ServiceError::UnexpectedResponse => Self::Broken("its answer does not fit the request".into()),
            other => Self::Broken(other.to_string()),
        }
    }
}

impl From<DynamicTransportError> for Fault {
    fn from(DynamicTransportError { error, .. }: DynamicTransportError) -> Self {
        match error.downcast::<StreamableHttpError<reqwest::Error>>() {
            Ok(error) => (*error).into(),
            Err(error) => error.downcast().map_or_else(|other| Self::Broken(other.to_string()), |fault| *fault),
        }
    }
}

impl From<StreamableHttpError<reqwest::Error>> for Fault {
    fn from(error: StreamableHttpError<reqwest::Error>) -> Self {
        match error {
            StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_) => Self::NeedsLogin,
            // Without the challenge that ought to come with it.
            StreamableHttpError::UnexpectedServerResponse(said) if said.starts_with("HTTP 401") => Self::NeedsLogin,
            StreamableHttpError::Auth(error) => error.into(),
            StreamableHttpError::Client(error) => error.into(),
            StreamableHttpError::TransportChannelClosed => Self::Closed,
            other => Self::Broken(other.to_string()),
        }
    }
}

impl From<AuthError> for Fault {
    fn from(error: AuthError) -> Self {
        match error {
            AuthError::AuthorizationRequired => Self::NeedsLogin,
            AuthError::HttpError(error) => error.into(),
            other => Self::Broken(with_root(&other)),
        }
    }
}

/// Without the URL, which may hold a key.
impl From<reqwest::Error> for Fault {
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
