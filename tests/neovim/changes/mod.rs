//! Edits, hunks, approvals and undo, with the files open.

mod approvals;
mod buffers;
mod causes;
mod commands;
mod encodings;
mod hunks;
mod patches;
mod saves;
mod shell;
mod slow_editors;
mod special_hunks;
mod undo;

use std::fs;

use serde_json::{Value, json};

use super::editor::Editor;
use crate::support::Sandbox;
use crate::support::provider::Turn;

const POEM: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\n";

/// A Neovim that has one file of the project open.
struct OpenedFile {
    sandbox: Sandbox,
    editor: Editor,
    name: String,
}

impl OpenedFile {
    async fn new(name: &str, content: impl AsRef<[u8]>) -> Self {
        let sandbox = Sandbox::new().await;
        sandbox.write(name, content);
        Self { editor: open(&sandbox, name).await, sandbox, name: name.into() }
    }

    /// The poem, with unsaved text of the user's on its last line if `modified`.
    async fn poem(modified: bool) -> Self {
        let opened = Self::new("poem.txt", POEM).await;
        if modified {
            opened.editor.keys("GA!<Esc>gg").await;
        }
        opened
    }

    /// A whole run, started by the editor, in which the model makes `calls`. Gives what it is told for each.
    async fn calls(&self, calls: &[(&str, Value)]) -> Vec<String> {
        let turn = calls.iter().fold(Turn::text(""), |turn, (name, arguments)| turn.and_call(name, arguments.clone()));
        self.sandbox.provider.script([turn, Turn::text("Done.")]);
        self.start("auto").await;
        self.finish().await
    }

    async fn edit(&self, old: &str, new: &str) -> String {
        self.calls(&[("edit", edit(&self.name, old, new))]).await.remove(0)
    }

    /// Scripts a run in which the model runs `script` in a shell. Files named `*.flag` are ignored by git.
    fn script_shell(&self, script: &str) {
        self.sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^sh script.flag$']\n");
        self.sandbox.write(".gitignore", "*.flag\n");
        self.sandbox.write("script.flag", script);
        self.sandbox.provider.script([Turn::call("bash", json!({ "command": "sh script.flag" })), Turn::text("Done.")]);
    }

    async fn shell(&self, script: &str) {
        self.script_shell(script);
        self.start("auto").await;
        self.finish().await;
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.sandbox.project.join(name)).unwrap()
    }

    /// The names of the files that have hunks on disk.
    async fn pending_files(&self) -> Vec<String> {
        let list = self.sandbox.daemon().await.get("/v1/changes").await.json;
        let name = |file: &Value| file["path"].as_str().unwrap().rsplit('/').next().unwrap().to_owned();
        list["items"].as_array().unwrap().iter().map(name).collect()
    }

    /// Starts a run with no window of its own, which leaves the screen to the file.
    async fn start(&self, mode: &str) {
        let code = r#"
            Told, Status = {}, nil
            local run = { prompt = "Change it", approval = "MODE" }
            require("vantage.daemon.runs").stream(require("vantage.editor.scope").place(), run, {
              on_problem = function(problem) Status = problem.detail end,
              on_event = function(event)
                Told[#Told + 1] = event.type == "entry.added" and event.entry.kind == "tool" and event.entry.text or nil
                Status = event.type == "run.finished" and event.status or nil
              end,
            })"#;
        self.editor.lua(&code.replace("MODE", mode)).await;
    }

    async fn finish(&self) -> Vec<String> {
        self.editor.until("Status").await;
        assert_eq!(self.editor.eval("Status").await, "completed");
        serde_json::from_value(self.editor.eval("Told").await).unwrap()
    }

    async fn text(&self) -> String {
        self.editor.eval("T.text(0)").await.as_str().unwrap().to_owned() + "\n"
    }

    async fn until_text(&self, text: &str) {
        self.editor.until(&format!("T.text(0) .. '\\n' == {}", json!(text))).await;
    }

    fn disk(&self) -> Vec<u8> {
        fs::read(self.sandbox.project.join(&self.name)).unwrap()
    }

    async fn is_modified(&self) -> bool {
        self.editor.eval("vim.bo.modified").await == true
    }
}

async fn open(sandbox: &Sandbox, name: &str) -> Editor {
    let editor = Editor::sized(sandbox, 80, 20).await;
    editor.edit(&sandbox.project.join(name)).await;
    editor
}

/// Waits until the current buffer's hunks are drawn, and begin on these lines.
async fn until_hunks(editor: &Editor, lines: &[usize]) {
    let drawn =
        "vim.tbl_map(function(hunk) return hunk.line end, require('vantage.changes.marks').get(vim.fn.bufnr()))";
    editor.until(&format!("vim.deep_equal({drawn}, vim.json.decode('{}'))", json!(lines))).await;
}

/// Waits until the daemon has seen the current buffer as it is now, and its answer is drawn.
async fn settle(editor: &Editor) {
    let code = r#"
        Settled = false
        local request = { method = "GET", path = "/v1/changes", query = { path = vim.api.nvim_buf_get_name(0) } }
        require("vantage.daemon.client").request(request, function(_, list)
          require("vantage.changes.pending").show(list.items[1])
          Settled = true
        end)"#;
    editor.lua(code).await;
    editor.until("Settled").await;
}

fn edit(path: &str, old: &str, new: &str) -> Value {
    json!({ "path": path, "old_text": old, "new_text": new })
}
