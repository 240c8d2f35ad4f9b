//! The part of a file that is not lines: whether it exists, its mode, its byte order mark, and the content of a binary
//! file or a link.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use vantage_protocol::HunkId;
use vantage_store::Digest;
use vantage_workspace::{Image, Mode};

use crate::text::{BOM, Origin, without_bom};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Shape {
    Absent,
    Text(Mode),
    TextWithBom(Mode),
    /// A binary file or a link.
    Opaque(Mode, Digest),
}

/// A pending change of a file's shape.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ShapeChange {
    pub id: HunkId,
    pub origin: Origin,
    pub before: Shape,
    pub after: Shape,
    /// The hunks of the file's lines stand for this change too, as those of a new file do. It is then no hunk itself.
    pub is_implied: bool,
    /// A command moved the file here from this path.
    pub renamed_from: Option<PathBuf>,
}

impl Shape {
    pub fn of(image: Option<&Image>) -> Self {
        match image {
            None => Self::Absent,
            Some(image) if image.is_text() => Self::of_text(image.mode, &image.bytes),
            Some(image) => Self::Opaque(image.mode, Digest::of(&image.bytes)),
        }
    }

    pub fn of_text(mode: Mode, bytes: &[u8]) -> Self {
        if bytes.starts_with(BOM) { Self::TextWithBom(mode) } else { Self::Text(mode) }
    }

    pub fn is_text(&self) -> bool {
        self.text_mode().is_some()
    }

    /// `None` unless this is a text file.
    pub fn text_mode(&self) -> Option<Mode> {
        if let Self::Text(mode) | Self::TextWithBom(mode) = self { Some(*mode) } else { None }
    }

    pub fn has_bom(&self) -> bool {
        matches!(self, Self::TextWithBom(_))
    }

    pub fn digest(&self) -> Option<&Digest> {
        if let Self::Opaque(_, digest) = self { Some(digest) } else { None }
    }
}

/// The lines of a file. A file that is absent or not text has none.
pub fn text_of(image: Option<&Image>) -> &[u8] {
    image.filter(|image| image.is_text()).map_or(&[], |image| &image.bytes)
}

impl ShapeChange {
    /// Adds a change from `from` to `to` to the change that was pending. Returns `None` if they cancel out.
    /// `has_hunks` says whether the file's lines have hunks afterwards.
    pub fn then(earlier: Option<Self>, from: &Shape, to: &Shape, origin: &Origin, has_hunks: bool) -> Option<Self> {
        let mut change = match earlier {
            Some(earlier) if earlier.is_present(from) && from == to => earlier,
            Some(earlier) if earlier.is_present(from) => {
                Self { id: HunkId::random(), origin: origin.joined([&earlier.origin]), after: to.clone(), ..earlier }
            }
            dormant if from == to => return dormant,
            _ => Self {
                id: HunkId::random(),
                origin: origin.clone(),
                before: from.clone(),
                after: to.clone(),
                is_implied: false,
                renamed_from: None,
            },
        };
        change.is_implied = has_hunks && !change.is_of_attributes();
        (change.before != change.after).then_some(change)
    }

    /// Whether a file of this shape still has the change.
    pub fn is_present(&self, shape: &Shape) -> bool {
        self.after == *shape || (self.after.is_text() && shape.is_text() && !self.is_of_attributes())
    }

    /// Whether a text file has only got another mode, or has gained or lost its byte order mark.
    pub fn is_of_attributes(&self) -> bool {
        self.before.is_text() && self.after.is_text()
    }

    /// Whether the change is a hunk of its own in a file of this shape.
    pub fn is_hunk(&self, shape: &Shape, text: &[u8]) -> bool {
        self.is_present(shape) && !self.is_implied && (self.is_of_attributes() || without_bom(text).is_empty())
    }

    /// The shape that a file has after this change is reverted. Lines that someone has added keep it a text file.
    pub fn reverted(&self, shape: &Shape, text: &[u8]) -> Shape {
        if self.is_present(shape) && (self.before.is_text() || without_bom(text).is_empty()) {
            self.before.clone()
        } else {
            shape.clone()
        }
    }

    pub fn describe(&self) -> String {
        let kind = |shape: &Shape| match shape {
            Shape::Opaque(mode, _) if mode.is_link() => "link",
            Shape::Opaque(..) => "binary file",
            Shape::Text(_) | Shape::TextWithBom(_) | Shape::Absent => "empty file",
        };
        let modes = |from: &Mode, to: &Mode| format!("mode {:o} became {:o}", from.permissions(), to.permissions());
        match (&self.before, &self.after) {
            (Shape::Absent, after) => format!("new {}", kind(after)),
            (before, Shape::Absent) => format!("deleted {}", kind(before)),
            (Shape::Text(from) | Shape::TextWithBom(from), Shape::Text(to) | Shape::TextWithBom(to)) => {
                let bom = if self.after.has_bom() { "added byte order mark" } else { "removed byte order mark" };
                let bom = (self.before.has_bom() != self.after.has_bom()).then(|| bom.to_owned());
                Vec::from_iter((from != to).then(|| modes(from, to)).into_iter().chain(bom)).join(", ")
            }
            (Shape::Opaque(from, old), Shape::Opaque(to, new)) if old == new => modes(from, to),
            (before, after) if kind(before) == kind(after) => format!("changed {}", kind(after)),
            (before, after) => format!("{} became {}", kind(before), kind(after)),
        }
    }
}
