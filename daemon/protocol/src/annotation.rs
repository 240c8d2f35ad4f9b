//! Annotations: stored notes on lines of code.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Annotation {
    /// Absent if it is not stored, as for code that is in no file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<i64>,
    /// From 1. For a stale one, where its code once was.
    pub line: usize,
    /// The text of its line, trimmed.
    pub anchor: String,
    pub text: String,
    /// Its code is not in the file. It may come back, as with a switch of branch.
    pub stale: bool,
}

/// Decides how many annotations a request may give, unless `max` does.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnnotationScope {
    /// A quarter of the lines of code, from 1 to 12.
    #[default]
    Range,
    /// 15% of them, from 3 to 24.
    Buffer,
}

/// Asks where notes belong in a text as it is now.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Locate {
    pub text: String,
    /// The absolute path of the file that the text stands for, whose annotations are wanted.
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
    /// Lines that the client keeps track of itself, such as those of a walkthrough.
    #[serde(default)]
    pub anchors: Vec<Anchor>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Anchor {
    /// Where it was last seen.
    pub line: usize,
    pub anchor: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Located {
    pub annotations: Vec<Annotation>,
    /// For each of `anchors`: its line, or 0 if it is gone.
    pub lines: Vec<usize>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AnnotationList {
    pub items: Vec<Annotation>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Dismiss {
    /// Absolute.
    #[schema(value_type = String)]
    pub path: PathBuf,
    /// Without it, all of the file's.
    pub id: Option<i64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Dismissed {
    pub count: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
pub enum AnnotationEvent {
    /// Comes first, and after each change.
    #[serde(rename = "annotations.changed")]
    Changed {
        /// The real paths of all files that have annotations.
        #[schema(value_type = Vec<String>)]
        paths: Vec<PathBuf>,
    },
}
