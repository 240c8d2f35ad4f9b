//! The filter that masks secrets by their value.
//!
//! A secret is a `known` value, or text in one of the well-known `formats`, such as a `private_key` or one of the
//! `named_values`. `files` finds the secret files of a workspace, and `assignments` takes the values from them with the
//! help of `classify`. The `filter` replaces each secret with a `placeholder`, and `restore` puts the secret back for an
//! edit.
//!
//! A secret never spans lines. A value of several lines is masked line by line, so masking changes no line number.

mod assignments;
mod classify;
mod entries;
mod files;
mod filter;
mod formats;
mod known;
mod named_values;
mod placeholder;
mod private_key;
mod registry;
mod restore;
mod stream;
#[cfg(test)]
mod tests;

pub use classify::has_random_word;
pub use entries::each_string;
pub use files::{Check, FileVersions, SecretFiles, Watched};
pub use filter::Filter;
pub use placeholder::{SecretId, matches_masked, placeholders};
pub use registry::Masked;
pub use restore::{RestoreError, Restorer};
pub use stream::StreamMasker;
