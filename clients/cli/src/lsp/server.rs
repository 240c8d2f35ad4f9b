//! The state of one editor's language server, and what each side says that it can do.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use vantage_config::Paths;

use super::answers::Answers;
use super::approvals::Approvals;
use super::commands::Name;
use super::connection::Connection;
use super::diagnostics::Published;
use super::documents::Documents;
use super::folders::Folders;
use super::items::Items;
use super::peer::Peer;
use super::runs::Runs;
use super::text::Encoding;
use super::user::User;

pub struct Server {
    pub peer: Arc<Peer>,
    pub capabilities: Capabilities,
    pub connection: Connection,
    pub documents: Documents,
    pub folders: Mutex<Folders>,
    pub items: Items,
    pub published: Published,
    pub runs: Runs,
    pub approvals: Approvals,
    pub answers: Answers,
    pub user: User,
}

/// What the editor can do.
pub struct Capabilities {
    pub encoding: Encoding,
    /// The editor applies edits that name a document's version. An edit without a version could overwrite typing.
    pub applies_edits: bool,
    pub shows_progress: bool,
    /// The editor takes `CodeAction` objects. Other editors take plain commands.
    pub has_code_action_literals: bool,
    /// Helix needs help with two things that no capability describes: reloading a file, and opening an answer.
    pub is_helix: bool,
    /// Neovim checks and confirms edits in its own way.
    pub is_neovim: bool,
}

impl Server {
    /// `params` are those of the `initialize` request.
    pub fn new(paths: &Paths, peer: Arc<Peer>, params: &Value) -> Self {
        Self {
            peer,
            capabilities: Capabilities::new(params),
            connection: Connection::new(paths),
            documents: Documents::default(),
            folders: Mutex::new(Folders::new(params)),
            items: Items::default(),
            published: Published::default(),
            runs: Runs::default(),
            approvals: Approvals::default(),
            answers: Answers::new(paths),
            user: User::default(),
        }
    }

    /// The result of the `initialize` request.
    pub fn description(&self) -> Value {
        json!({
            "serverInfo": { "name": "vantage", "version": env!("CARGO_PKG_VERSION") },
            "capabilities": {
                "positionEncoding": self.capabilities.encoding.name(),
                // 2 means that the editor sends only the changed ranges.
                "textDocumentSync": { "openClose": true, "change": 2, "willSave": true, "save": { "includeText": false } },
                "hoverProvider": true,
                "codeActionProvider": true,
                "executeCommandProvider": { "commands": Name::all() },
                "workspace": { "workspaceFolders": { "supported": true, "changeNotifications": true } },
            },
        })
    }
}

impl Capabilities {
    fn new(params: &Value) -> Self {
        let declared = &params["capabilities"];
        let edits = &declared["workspace"]["workspaceEdit"];
        // Resource operations exist only among versioned edits. Neovim declares only the former.
        let has_versions = edits["documentChanges"] == true || edits["resourceOperations"].is_array();
        Self {
            encoding: Encoding::choose(&declared["general"]["positionEncodings"]),
            applies_edits: declared["workspace"]["applyEdit"] == true && has_versions,
            shows_progress: declared["window"]["workDoneProgress"] == true,
            has_code_action_literals: declared["textDocument"]["codeAction"]["codeActionLiteralSupport"].is_object(),
            is_helix: params["clientInfo"]["name"] == "helix",
            is_neovim: params["clientInfo"]["name"] == "Neovim",
        }
    }
}
