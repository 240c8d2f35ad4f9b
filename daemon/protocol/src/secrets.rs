//! The secrets that the daemon has masked. No response holds a secret's value.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct MaskedSecret {
    pub id: String,
    /// The text that a model sees in place of the value.
    pub placeholder: String,
    /// What the value is, such as `DB_PASSWORD in .env` or `a GitHub token`.
    pub source: String,
    /// The user lets this value through, so it is no longer masked.
    pub allowed: bool,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct MaskedSecrets {
    /// The values that were masked since the daemon started, latest first, and all the allowed values.
    pub items: Vec<MaskedSecret>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AllowSecret {
    /// True lets the value through from now on, in every workspace. False masks it again.
    pub allowed: bool,
}

/// A text to look for secrets in. It is not stored, and is sent to no model.
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Scan {
    pub text: String,
    /// The client's environment. If absent, the daemon's own environment is used.
    pub env: Option<crate::Env>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Scanned {
    /// What would be masked, in the order of the text.
    pub items: Vec<SecretInText>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct SecretInText {
    /// The line, counted from 1.
    pub line: usize,
    #[serde(flatten)]
    pub secret: MaskedSecret,
}
