//! Takes a command's text from a comment, and removes the comment, which is no part of the code.

use url::Url;
use vantage_protocol::{ErrorCode, Problem, Splice};

use super::invocation::{Invocation, text_changed};
use super::missing;
use crate::lsp::documents::Document;
use crate::lsp::edits::Outcome;
use crate::lsp::server::Server;
use crate::lsp::text::{Lines, line_after};
use crate::lsp::{edits, instruction};

pub struct Removed {
    uri: Url,
    /// The document's text without the comment.
    text: String,
    /// The comment's first line, from 0.
    start: usize,
    comment: Vec<String>,
}

/// Sets the invocation's `text`, and makes its `lines` those that the comment was about.
pub async fn take(invocation: &mut Invocation) -> Result<Option<Removed>, Problem> {
    if !invocation.arguments.uses_comment {
        return Ok(None);
    }
    let server = invocation.server.clone();
    let selection = invocation.arguments.lines.filter(|lines| lines.start > 0).ok_or_else(|| missing("lines"))?;
    let found = invocation.document(|document| {
        let lines = Lines::new(&document.text, server.capabilities.encoding);
        let found = instruction::find(&lines, selection)?;
        let comment: Vec<_> = (found.comment.start - 1..found.comment.end).map(|it| lines.get(it).into()).collect();
        let removal = [Splice { start: found.comment.start - 1, end: found.comment.end, lines: Vec::new() }];
        let (_, text) = lines.edits(&removal)?;
        let removed = Removed { uri: document.uri.clone(), text, start: found.comment.start - 1, comment };
        Some((document.revision, found, removal, removed))
    })?;
    let no_comment = || ErrorCode::NotFound.because("These lines have no comment that starts with `vantage:`.");
    let (revision, found, removal, removed) = found.ok_or_else(no_comment)?;
    let arguments = &mut invocation.arguments;
    arguments.text = Some(found.text);
    arguments.cursor = None;
    if !server.capabilities.applies_edits {
        return Ok(None);
    }

    let cannot_remove =
        |cause| ErrorCode::PeerFailed.because(format!("The editor cannot remove the comment: {cause}."));
    if !edits::apply(&server, &removed.uri, revision, &removal).await.map_err(cannot_remove)? {
        return Err(text_changed());
    }
    arguments.lines = Some(found.target);
    arguments.version = server.documents.with(&removed.uri, |document| document.version);
    Ok(Some(removed))
}

impl Removed {
    /// Puts the comment above the line that followed it, wherever that line is now. Returns whether that worked.
    pub async fn put_back(self, server: &Server) -> bool {
        let encoding = server.capabilities.encoding;
        let plan = |document: &mut Document| {
            let changes = Lines::new(&self.text, encoding).splices_to(&Lines::new(&document.text, encoding));
            // The user may have brought the comment back with the editor's undo.
            if changes.iter().any(|change| self.comment.iter().all(|line| change.lines.contains(line))) {
                return Some(Vec::new());
            }
            let start = line_after(&changes, self.start);
            Some(vec![Splice { start, end: start, lines: self.comment.clone() }])
        };
        edits::apply_in_pause(server, &self.uri, plan).await == Ok(Outcome::Applied)
    }
}
