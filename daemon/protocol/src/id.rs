//! Typed ids, which are opaque strings on the wire.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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
