//! Takes a command's text from a comment, and removes the comment, which is no part of the code.

use url::Url;
use vantage_protocol::{ErrorCode, Problem, Splice};

use super::invocation::{Invocation, text_changed};
use super::missing;
use crate::lsp::server::Server;
use crate::lsp::text::Lines;
use crate::lsp::{buffers, instruction};

pub struct Removed {
    uri: Url,
    /// The document's revision without the comment.
    revision: u64,
    inverse: Splice,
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
        Some((document.uri.clone(), document.revision, found, comment))
    })?;
    let no_comment = || ErrorCode::NotFound.because("These lines have no comment that starts with `vantage:`.");
    let (uri, revision, found, comment) = found.ok_or_else(no_comment)?;
    let arguments = &mut invocation.arguments;
    arguments.text = Some(found.text);
    arguments.cursor = None;
    if !server.capabilities.applies_edits {
        return Ok(None);
    }

    let start = found.comment.start - 1;
    let removal = Splice { start, end: found.comment.end, lines: Vec::new() };
    let cannot_remove =
        |cause| ErrorCode::PeerFailed.because(format!("The editor cannot remove the comment: {cause}."));
    let removed = buffers::apply(&server, &uri, revision, &[removal]).await.map_err(cannot_remove)?;
    let revision = removed.ok_or_else(text_changed)?;
    arguments.lines = Some(found.target);
    arguments.version = server.documents.with(&uri, |document| document.version);
    Ok(Some(Removed { uri, revision, inverse: Splice { start, end: start, lines: comment } }))
}

impl Removed {
    /// Does nothing if the document has changed since. The editor's undo history then still has the comment.
    pub async fn put_back(self, server: &Server) {
        let _ = buffers::apply(server, &self.uri, self.revision, &[self.inverse]).await;
    }
}
