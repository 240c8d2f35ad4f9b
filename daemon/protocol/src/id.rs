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
            /// A new id, which sorts after those made earlier.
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
    /// Names a conversation.
    SessionId
);
id!(
    /// Names one prompt and all that is done to answer it.
    RunId
);
id!(
    /// Names an entry, from its first delta on.
    EntryId
);
id!(
    /// Names a question to the user about a tool call.
    ApprovalId
);
id!(
    /// Names a pending hunk, until a model changes it again.
    HunkId
);
