//! What the user sees and presses during a task, on a large screen and on a small one.

/// Makes two tests of each function that takes a `Screen`.
macro_rules! on_both_screens {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn at_160x50() {
                super::$test(super::Screen::new(160, 50).await).await;
            }

            #[tokio::test]
            async fn at_80x24() {
                super::$test(super::Screen::new(80, 24).await).await;
            }
        }
    )+};
}

mod answers;
mod files;
mod menu;
mod readable;
mod work;

use serde_json::{Value, json};

use super::editor::Editor;
use crate::support::Sandbox;
use crate::support::provider::Turn;

const POEM: &str = "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\nnine\nten\neleven\ntwelve\n";
const WHERE: &str = "vim.fn.expand('%:t') .. ':' .. vim.fn.line('.')";

/// A Neovim that shows `poem.txt`.
struct Screen {
    sandbox: Sandbox,
    editor: Editor,
    size: (i64, i64),
}

impl Screen {
    async fn new(columns: i64, rows: i64) -> Self {
        let sandbox = Sandbox::new().await;
        sandbox.write("poem.txt", POEM);
        let editor = Editor::sized(&sandbox, columns, rows).await;
        editor.command("edit poem.txt").await;
        Self { sandbox, editor, size: (columns, rows) }
    }

    /// Types a prompt in the chat's input, and stays there in Insert mode.
    async fn prompt(&self, turns: impl IntoIterator<Item = Turn>) {
        self.sandbox.provider.script(turns);
        self.editor.keys("<Esc>:Vantage<CR>go<CR>").await;
    }

    /// Lets the model edit files and run the scripts of the project without asking.
    async fn allow_work(&self) {
        self.sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^sh ']\n");
        self.editor.lua("require('vantage.chat').current().conversation:use_approval('edits')").await;
    }

    /// Waits until all the parts are on the screen together.
    async fn shows(&self, parts: &[&str]) {
        let found = parts.iter().map(|part| format!("screen:find({}, 1, true)", json!(part)));
        let all = found.collect::<Vec<_>>().join(" and ");
        self.editor.until(&format!("(function(screen) return {all} end)(T.screen())")).await;
    }

    async fn until_gone(&self, part: &str) {
        self.editor.until(&format!("not T.screen():find({}, 1, true)", json!(part))).await;
    }

    async fn until_at(&self, place: &str) {
        self.editor.until(&format!("{WHERE} == {place:?}")).await;
    }

    /// Waits until the approval has been on the screen long enough for a key to answer it.
    async fn until_keys_answer(&self) {
        self.editor.until("(require('vantage.chat').current().waiting or {}).accepts_keys").await;
    }

    /// Moves the cursor to the last line of the transcript that has `text`.
    async fn go_to_row(&self, text: &str) {
        self.editor.keys("<Esc>").await;
        self.editor.lua("vim.fn.win_gotoid(vim.fn.bufwinid(T.buf('vantage'))); vim.cmd('normal! G')").await;
        assert_ne!(self.editor.eval(&format!("vim.fn.search('\\\\V' .. {}, 'bW')", json!(text))).await, 0, "{text}");
    }

    fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.sandbox.project.join(path)).unwrap()
    }

    async fn pending_files(&self) -> usize {
        self.sandbox.daemon().await.get("/v1/changes").await.json["items"].as_array().unwrap().len()
    }
}

fn edit(old: &str, new: &str) -> Turn {
    Turn::call("edit", json!({ "path": "poem.txt", "old_text": old, "new_text": new }))
}

fn bash(command: &str) -> Turn {
    Turn::call("bash", json!({ "command": command }))
}

/// The screen's rows that have `part`.
fn rows_with<'s>(screen: &'s str, part: &str) -> Vec<&'s str> {
    screen.lines().filter(|row| row.contains(part)).collect()
}

fn strings(list: Value) -> Vec<String> {
    serde_json::from_value(list).unwrap()
}
