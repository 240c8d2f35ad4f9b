//! The one error type that reaches users, the same through every client.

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
    /// The cause and the remedy, for a person.
    pub detail: String,
}

/// Stable names of errors, for programs.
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
    /// A change would cost someone's work, so none was made.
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
    /// The model does not take this kind of input.
    UnsupportedInput,
    ProviderUnreachable,
    /// The provider's stream ended early or fell silent.
    StreamCut,
    /// Any other error of a provider.
    ProviderError,
    /// The model went on calling tools without getting anywhere.
    StepLimit,
    /// The answer reached the model's output limit.
    OutputLimit,
    /// A spending cap was reached. Raise it, or wait for the next day, and the conversation goes on.
    SpendingCap,
    /// An MCP server or an outside agent is missing, silent, dead or unintelligible.
    PeerFailed,
    Storage,
    /// The client could not reach or start the daemon.
    DaemonUnavailable,
    Internal,
}

impl ErrorCode {
    /// A problem with this code.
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

/// Reads a typed value. The error says which key is at fault.
pub fn parse<'de, T: DeserializeOwned>(source: impl serde::Deserializer<'de>) -> Result<T, String> {
    serde_path_to_error::deserialize(source).map_err(|error| match error.path().to_string().as_str() {
        "." | "?" => error.inner().to_string(),
        path => format!("`{path}`: {}", error.inner()),
    })
}
