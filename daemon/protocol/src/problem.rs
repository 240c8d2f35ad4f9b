//! The error type that every client shows to users.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// An error, served as `application/problem+json` (RFC 9457).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema, thiserror::Error)]
#[error("{detail}")]
pub struct Problem {
    pub code: ErrorCode,
    /// The HTTP status.
    pub status: u16,
    /// A message for the user, with the cause and the remedy.
    pub detail: String,
}

/// Stable error codes for programs to test.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    InvalidRequest,
    InvalidSettings,
    NotFound,
    MethodNotAllowed,
    TooLarge,
    /// A request over TCP lacks the bearer token.
    Unauthorized,
    Forbidden,
    Busy,
    /// The change would have overwritten someone's work, so it was not made.
    Conflict,
    /// The model's answer could not be applied.
    UnusableAnswer,
    WorkspaceNotFound,
    UnknownCommand,
    /// No model is set, and none was found.
    NoModel,
    UnknownModel,
    /// The provider needs a key or a login, and has none.
    MissingKey,
    KeyRefused,
    NoCredit,
    RateLimited,
    Overloaded,
    ContextOverflow,
    ContentFiltered,
    /// The model does not accept this kind of input.
    UnsupportedInput,
    ProviderUnreachable,
    /// The provider's stream ended early or stalled.
    StreamCut,
    /// Any other error from a provider.
    ProviderError,
    /// The model kept calling tools without making progress.
    StepLimit,
    /// The answer reached the model's output limit.
    OutputLimit,
    /// A spending cap was reached. The conversation can continue once the cap is raised, or on the next day.
    SpendingCap,
    /// An MCP server or an external agent is missing, has exited, does not answer or sent an invalid message.
    PeerFailed,
    Storage,
    /// The client could not reach or start the daemon.
    DaemonUnavailable,
    Internal,
}

impl ErrorCode {
    /// Makes a problem with this code.
    pub fn because(self, detail: impl Into<String>) -> Problem {
        Problem { code: self, status: self.status(), detail: detail.into() }
    }

    fn status(self) -> u16 {
        use ErrorCode::*;
        match self {
            InvalidRequest | InvalidSettings | WorkspaceNotFound | UnknownCommand | NoModel | UnknownModel
            | MissingKey | UnsupportedInput | ContextOverflow => 400,
            Unauthorized => 401,
            Forbidden | SpendingCap => 403,
            NotFound => 404,
            MethodNotAllowed => 405,
            Busy | Conflict => 409,
            TooLarge => 413,
            Storage | Internal => 500,
            KeyRefused | NoCredit | RateLimited | Overloaded | ContentFiltered | ProviderUnreachable | StreamCut
            | ProviderError | StepLimit | OutputLimit | UnusableAnswer => 502,
            PeerFailed => 424,
            DaemonUnavailable => 503,
        }
    }
}

/// Deserializes a value. The error names the key that is wrong.
pub fn parse<'de, T: DeserializeOwned>(source: impl serde::Deserializer<'de>) -> Result<T, String> {
    serde_path_to_error::deserialize(source).map_err(|error| match error.path().to_string().as_str() {
        "." | "?" => error.inner().to_string(),
        path => format!("`{path}`: {}", error.inner()),
    })
}
