//! Annotations: stored notes on lines of code.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Annotation {
    /// Absent if the annotation is not stored, for example because its code is not in a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<i64>,
    /// The line number, from 1. For a stale annotation, the line where its code used to be.
    pub line: usize,
    /// The trimmed text of the annotated line.
    pub anchor: String,
    pub text: String,
    /// The annotated code is no longer in the file. It may come back, for example after a switch of branch.
    pub stale: bool,
}

/// Sets how many annotations a request may return, unless `max` is given.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnnotationScope {
    /// A quarter of the lines of code, from 1 to 12.
    #[default]
    Range,
    /// 15% of the lines of code, from 3 to 24.
    Buffer,
}

/// A request to find the current lines of annotations and anchors in a text.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Locate {
    pub text: String,
    /// The absolute path of the file that the text belongs to. The response includes that file's annotations.
    #[schema(value_type = Option<String>)]
    pub path: Option<PathBuf>,
    /// Lines that the client tracks itself, such as the stops of a walkthrough.
    #[serde(default)]
    pub anchors: Vec<Anchor>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Anchor {
    /// The line number where the anchor was last seen.
    pub line: usize,
    pub anchor: String,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Located {
    pub annotations: Vec<Annotation>,
    /// The current line of each of the `anchors`, or 0 if that line is gone.
    pub lines: Vec<usize>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct AnnotationList {
    pub items: Vec<Annotation>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Dismiss {
    /// The absolute path of the file.
    #[schema(value_type = String)]
    pub path: PathBuf,
    /// The annotation to dismiss. If absent, all of the file's annotations are dismissed.
    pub id: Option<i64>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Dismissed {
    pub count: u64,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type")]
pub enum AnnotationEvent {
    /// Sent when the stream opens, and after each change.
    #[serde(rename = "annotations.changed")]
    Changed {
        /// The real paths of all files that have annotations.
        #[schema(value_type = Vec<String>)]
        paths: Vec<PathBuf>,
    },
}
