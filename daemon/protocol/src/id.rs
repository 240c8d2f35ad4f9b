//! Typed ids, which are opaque strings on the wire.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{ErrorCode, Problem};

/// The number of characters of a generated id.
pub const ID_LENGTH: usize = 32;
/// A shortened id has at least this many characters.
const SHORT_ID_LENGTH: usize = 8;

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            /// Generates an id that sorts after all earlier ids.
            pub fn generate() -> Self {
                Self(uuid::Uuid::now_v7().simple().to_string())
            }

            /// Generates an id that starts with random digits, so that a short prefix is unique.
            pub fn random() -> Self {
                let Self(ordered) = Self::generate();
                let (time, random) = ordered.split_at(ID_LENGTH - SHORT_ID_LENGTH);
                Self(format!("{random}{time}"))
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

id!(
    /// Identifies a conversation.
    SessionId
);
id!(
    /// Identifies a run: one prompt and all the work done to answer it.
    RunId
);
id!(
    /// Identifies an entry. The entry's deltas already use this id.
    EntryId
);
id!(
    /// Identifies a request for the user's approval of a tool call.
    ApprovalId
);
id!(
    /// Identifies a pending hunk, until a model changes that hunk again.
    HunkId
);

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct IdList {
    pub items: Vec<String>,
}

/// Returns the one id among `ids` that starts with `prefix`, in any letter case. Several such ids are an error, in which
/// `noun` names what they identify.
pub fn complete_id<'a>(
    prefix: &str,
    ids: impl IntoIterator<Item = &'a str>,
    noun: &str,
) -> Result<Option<&'a str>, Problem> {
    let prefix = prefix.to_ascii_lowercase();
    let mut matches = ids.into_iter().filter(|id| !prefix.is_empty() && id.starts_with(&prefix));
    let Some(first) = matches.next() else { return Ok(None) };
    match matches.find(|id| *id != first) {
        None => Ok(Some(first)),
        Some(second) => Err(ErrorCode::InvalidRequest.because(format!(
            "The ids of several {noun}s start with `{prefix}`, such as {first} and {second}. Give more of the id."
        ))),
    }
}

/// Returns a short prefix of `id` with which none of the `others` starts.
pub fn shorten_id<'a, 'b>(id: &'a str, others: impl IntoIterator<Item = &'b str>) -> &'a str {
    let shared = |other: &str| id.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let longest_shared = others.into_iter().filter(|other| *other != id).map(shared).max().unwrap_or(0);
    id.get(..SHORT_ID_LENGTH.max(longest_shared + 1)).unwrap_or(id)
}
