//! Edits the editor's documents, and never overwrites what the user types meanwhile.

use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;
use vantage_protocol::Splice;

use super::documents::Document;
use super::server::Server;
use super::text::Lines;
use crate::editor::text::fingerprint;

/// How long the editor may take to send the text that an edit has changed. Emacs waits until the user is idle.
const CHANGE_TIMEOUT: Duration = Duration::from_secs(10);
/// An edit is sent once the user has not typed for this long. Neovim reports typing up to 150 ms late.
const TYPING_PAUSE: Duration = Duration::from_millis(300);
/// How long an edit waits for a pause in the typing. The daemon waits 30 seconds for an edit.
const PAUSE_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(PartialEq)]
pub enum Outcome {
    Applied,
    /// The user has changed the same lines, or has closed the document.
    Conflict,
    StillTyping,
}

/// Edits a document when the typing pauses, and tries again if a key comes first. `plan` returns the splices for the
/// document's current text, or `None` if the edit no longer fits.
pub async fn apply_in_pause(
    server: &Server,
    uri: &Url,
    mut plan: impl FnMut(&mut Document) -> Option<Vec<Splice>>,
) -> Result<Outcome, String> {
    let deadline = Instant::now() + PAUSE_TIMEOUT;
    while Instant::now() < deadline && timeout_at(deadline, server.user.until_pause(TYPING_PAUSE)).await.is_ok() {
        let planned = server.documents.with(uri, |document| Some((document.revision, plan(document)?)));
        let Some((revision, splices)) = planned.flatten() else { return Ok(Outcome::Conflict) };
        if apply(server, uri, revision, &splices).await? {
            return Ok(Outcome::Applied);
        }
    }
    Ok(Outcome::StillTyping)
}

/// Edits a document at once. Returns `false` if the document is no longer at `revision`.
pub async fn apply(server: &Server, uri: &Url, revision: u64, splices: &[Splice]) -> Result<bool, String> {
    let capabilities = &server.capabilities;
    if !capabilities.applies_edits {
        return Err("its language client does not accept edits".into());
    }
    let _editing = server.documents.editing.lock().await;
    let read = |it: &mut Document| (it.revision == revision).then(|| (it.version, it.text.clone()));
    let Some((version, before)) = server.documents.with(uri, read).flatten() else { return Ok(false) };
    let old_lines = Lines::new(&before, capabilities.encoding);
    let (edits, expected) = old_lines.edits(splices).ok_or("the edit lies outside the text")?;
    if fingerprint(&expected) == fingerprint(&before) {
        return Ok(true);
    }
    // Neovim skips an edit if the buffer's version is higher, but does not check version 0. It gives an unedited buffer
    // version 0, and an edited buffer a version above 1.
    let version = if capabilities.is_neovim { version.max(1) } else { version };
    let change = json!({ "textDocument": { "uri": uri, "version": version }, "edits": edits });
    server.documents.with(uri, |document| document.await_edit(&expected));
    let response =
        server.peer.request("workspace/applyEdit", json!({ "edit": { "documentChanges": [change] } })).await?;
    if response["applied"] != true {
        let has_changed = server.documents.with(uri, |document| document.revision != revision).unwrap_or(true);
        let reason = response["failureReason"].as_str().unwrap_or("it gave no reason");
        return if has_changed { Ok(false) } else { Err(format!("it refused the edit: {reason}")) };
    }
    // Some editors merge the edit and the next keys into one change. The edit's lines must then have changed. Neovim
    // merges no changes, and it reports an edit as applied even when it has skipped the edit.
    let has_edit = |document: &Document| {
        let have_lines_changed =
            || old_lines.moved(splices, &Lines::new(&document.text, capabilities.encoding)).is_none();
        document.has_awaited_edit || (!capabilities.is_neovim && have_lines_changed())
    };
    // The daemon reads the document next, and must not get the text from before the edit.
    let changed = server.documents.until(uri, |document| (document.revision != revision).then(|| has_edit(document)));
    let outcome = timeout(CHANGE_TIMEOUT, changed).await.map_err(|_| "it did not report the edited text")?;
    Ok(outcome == Some(true))
}
