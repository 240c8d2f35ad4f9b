//! One run of a command: its arguments, its document and its connection to the daemon.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use lsp_types::MessageType;
use tokio::time::Instant;
use url::Url;
use vantage_protocol::{Context, ErrorCode, Problem};

use super::{Arguments, missing};
use crate::editor::socket::Socket;
use crate::lsp::documents::{Disk, Document};
use crate::lsp::server::Server;
use crate::lsp::{answers, connection};

/// An answer that takes longer than this is not opened. The user may be in insert mode by then, which LSP does not report.
const INSTANT_ANSWER: Duration = Duration::from_millis(500);

pub struct Invocation {
    pub server: Arc<Server>,
    pub socket: Arc<Socket>,
    pub arguments: Arguments,
    started: Instant,
    /// The real path of the document, or else of the first workspace folder.
    place: PathBuf,
}

/// While this exists, the daemon's edits go to the document, even if it has no unsaved changes. The editor's own undo
/// can then take them back, and the editor need not reload the file.
pub struct EditInDocument<'a> {
    server: &'a Server,
    uri: Option<&'a Url>,
}

impl Invocation {
    pub async fn new(server: &Arc<Server>, arguments: Arguments) -> Result<Self, Problem> {
        let place = match &arguments.uri {
            Some(uri) => server.documents.with(uri, |document| document.real.clone()).ok_or_else(not_open)?,
            None => server.folders.lock().first().ok_or_else(|| missing("uri"))?,
        };
        let started = Instant::now();
        Ok(Self { server: server.clone(), socket: connection::start(server).await?, arguments, started, place })
    }

    pub fn id(&self) -> Result<&str, Problem> {
        self.arguments.id.as_deref().ok_or_else(|| missing("id"))
    }

    pub fn text(&self) -> Result<&str, Problem> {
        self.arguments.text.as_deref().ok_or_else(|| missing("text"))
    }

    pub fn file(&self) -> Result<&Path, Problem> {
        self.arguments.uri.as_ref().map(|_| &*self.place).ok_or_else(|| missing("uri"))
    }

    /// Returns `route` with a query that names the workspace.
    pub fn route(&self, route: &str) -> String {
        self.server.folders.lock().route(route, &self.place)
    }

    /// Fails if the document has changed since the code action was listed, because `lines` may then be other lines.
    pub fn document<T>(&self, read: impl FnOnce(&Document) -> T) -> Result<T, Problem> {
        let uri = self.arguments.uri.as_ref().ok_or_else(|| missing("uri"))?;
        let is_current = |document: &Document| self.arguments.version.is_none_or(|it| it == document.version);
        let found = self.server.documents.with(uri, |document| is_current(document).then(|| read(document)));
        found.ok_or_else(not_open)?.ok_or_else(text_changed)
    }

    /// Returns the document's text and the selected lines, as the context of a run.
    pub fn code(&self) -> Result<Context, Problem> {
        self.document(|document| Context::Code {
            path: Some(document.real.clone()),
            language: Some(document.language.clone()).filter(|language| !language.is_empty()),
            text: Some(document.buffer_state().text),
            range: self.arguments.lines,
            cursor: self.arguments.cursor,
            version: None,
        })
    }

    /// Fails if the file is gone, or has a change that the document lacks. An edit would then be made for old text.
    pub fn check_disk(&self) -> Result<(), Problem> {
        let compare = |document: &mut Document| {
            document.compare_with_disk();
            document.disk
        };
        let detail = match self.arguments.uri.as_ref().and_then(|uri| self.server.documents.with(uri, compare)) {
            Some(Disk::Changed) => "The file has changed on disk. Copy what you typed, reload the file, and try again.",
            Some(Disk::Removed) => "The file was removed or renamed. Save it again, or open it under its new name.",
            _ => return Ok(()),
        };
        Err(ErrorCode::Conflict.because(detail))
    }

    pub fn edit_in_document(&self) -> EditInDocument<'_> {
        let uri = self.arguments.uri.as_ref().filter(|_| self.server.capabilities.applies_edits);
        uri.and_then(|uri| self.server.documents.with(uri, |document| document.edit_commands += 1));
        EditInDocument { server: &self.server, uri }
    }

    pub fn inform(&self, message: &str) {
        self.server.peer.show(MessageType::INFO, message);
    }

    /// Opens Markdown in the editor. `name` starts the name of its file.
    pub async fn show(&self, name: &str, markdown: &str) -> Result<(), Problem> {
        answers::open(&self.server, &self.server.answers.write(name, markdown)?).await;
        Ok(())
    }

    /// Like `show`, for text that the user had to wait for. The user's next keys must not go to another file.
    pub async fn show_answer(&self, markdown: &str) -> Result<(), Problem> {
        if self.started.elapsed() < INSTANT_ANSWER && self.server.user.is_idle_since(self.started) {
            return self.show("answer", markdown).await;
        }
        self.server.answers.write("answer", markdown)?;
        self.inform("The answer is ready. The code action \"Show the last answer\" opens it.");
        Ok(())
    }
}

impl Drop for EditInDocument<'_> {
    fn drop(&mut self) {
        // The document may have been closed and opened again, which resets its count.
        let end = |document: &mut Document| document.edit_commands = document.edit_commands.saturating_sub(1);
        self.uri.and_then(|uri| self.server.documents.with(uri, end));
    }
}

pub fn text_changed() -> Problem {
    ErrorCode::Conflict.because("The text has changed since the code actions were listed. Choose the action again.")
}

fn not_open() -> Problem {
    ErrorCode::NotFound.because("The file is not open. Open it, and try again.")
}
