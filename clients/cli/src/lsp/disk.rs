//! Follows the daemon's changes to files that the editor has open.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_types::MessageType;
use url::Url;
use vantage_protocol::FileEvent;

use super::connection::report_documents;
use super::documents::{Disk, Document};
use super::edits::{self, Outcome};
use super::server::Server;
use super::text::Lines;
use crate::editor::text::read_from_disk;

pub fn follow(server: &Arc<Server>, event: FileEvent) {
    match event {
        FileEvent::Changed { path } => follow_path(server, &path, None),
        FileEvent::Renamed { from, to } => {
            follow_path(server, &from, Some(&to));
            follow_path(server, &to, None);
        }
        FileEvent::ManyChanged { paths } => paths.iter().for_each(|path| follow_path(server, path, None)),
    }
}

/// `path` is a file or a folder.
fn follow_path(server: &Arc<Server>, path: &Path, renamed_to: Option<&Path>) {
    let compare = |document: &mut Document| {
        (document.real.starts_with(path) || document.named.starts_with(path)).then(|| {
            document.compare_with_disk();
            let is_newly_removed =
                document.disk == Disk::Removed && !std::mem::replace(&mut document.is_removal_announced, true);
            (document.uri.clone(), document.real.clone(), is_newly_removed)
        })
    };
    for (uri, real, is_newly_removed) in server.documents.collect(compare) {
        server.items.text_changed(&real);
        if is_newly_removed {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let message = match renamed_to {
                Some(to) => format!("{name} was renamed to {}. The editor still has the old name open.", to.display()),
                None => format!("{name} was removed. The editor still has it open."),
            };
            server.peer.show(MessageType::WARNING, &message);
        }
        // Helix does not notice a change on disk, and other editors do.
        if server.capabilities.is_helix {
            tokio::spawn(load(server.clone(), uri, real));
        }
    }
}

/// Makes the file's change in the document too, so that the user's next save cannot overwrite that change. If the user has
/// changed the same lines, the document stays as it is, and a diagnostic says so.
async fn load(server: Arc<Server>, uri: Url, real: PathBuf) {
    let encoding = server.capabilities.encoding;
    let _loading = server.documents.loading.lock().await;
    let mut loaded = String::new();
    let mut plan = |document: &mut Document| {
        document.compare_with_disk();
        loaded = read_from_disk(&document.real).ok()?.filter(|_| document.disk == Disk::Changed)?;
        let saved = Lines::new(&document.saved, encoding);
        saved.moved(&saved.splices_to(&Lines::new(&loaded, encoding)), &Lines::new(&document.text, encoding))
    };
    loop {
        match edits::apply_in_pause(&server, &uri, &mut plan).await {
            Ok(Outcome::Applied) => break,
            Ok(Outcome::StillTyping) => {}
            Ok(Outcome::Conflict) | Err(_) => return,
        }
    }
    server.documents.with(&uri, |document| document.note_saved_text(loaded));
    report_documents(&server);
    server.items.text_changed(&real);
}
