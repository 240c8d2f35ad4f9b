//! A Neovim in a sandbox, with the plugin loaded and a screen attached.

use std::path::Path;
use std::time::{Duration, Instant};

use nvim_rs::compat::tokio::Compat;
use nvim_rs::rpc::handler::Dummy;
use nvim_rs::{Neovim, UiAttachOptions};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::process::{Child, ChildStdin};

use crate::support::{Sandbox, within};

/// Only turns a hang into a failure that shows the screen.
const PATIENCE: Duration = Duration::from_secs(30);
const POLL: Duration = Duration::from_millis(10);

pub const CHAT: &str = "vantage";
pub const PROMPT: &str = "vantage_prompt";
pub const STREAMING_ANSWER: &str = "vantage_answer";
pub const ANSWER: &str = "markdown";

pub struct Editor {
    nvim: Neovim<Compat<ChildStdin>>,
    child: Child,
}

impl Editor {
    pub async fn start(sandbox: &Sandbox) -> Self {
        Self::sized(sandbox, 160, 40).await
    }

    pub async fn sized(sandbox: &Sandbox, columns: i64, rows: i64) -> Self {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap();
        let mut command = sandbox.command(std::env::var_os("NVIM_BIN").unwrap_or("nvim".into()));
        command.args(["--clean", "--embed", "-n", "--cmd", "lua vim.opt.runtimepath:prepend(vim.env.PLUGIN)"]);
        command.env("PLUGIN", root).env("BINARY", &sandbox.binary);
        let (nvim, _, child) = nvim_rs::create::tokio::new_child_cmd(&mut command, Dummy::new()).await.unwrap();
        nvim.ui_attach(columns, rows, UiAttachOptions::new().set_rgb(true).set_linegrid_external(true)).await.unwrap();
        let editor = Self { nvim, child };
        editor.lua("T = dofile(vim.env.PLUGIN .. '/tests/neovim/probe.lua'); V = require('vantage')").await;
        editor.setup("{}").await;
        editor
    }

    /// Calls `setup()` with a Lua table, and with the binary under test rather than some release build.
    pub async fn setup(&self, table: &str) {
        self.lua(&format!("V.setup(vim.tbl_extend('keep', {table}, {{ daemon = {{ command = vim.env.BINARY }} }}))"))
            .await;
    }

    pub async fn lua(&self, code: &str) {
        within(code, self.nvim.exec_lua(code, vec![])).await.unwrap();
    }

    pub async fn eval(&self, expression: &str) -> Value {
        let code = format!("return vim.json.encode(({expression}))");
        serde_json::from_str(within(expression, self.nvim.exec_lua(&code, vec![])).await.unwrap().as_str().unwrap())
            .unwrap()
    }

    pub async fn command(&self, command: &str) {
        within(command, self.nvim.command(command)).await.unwrap();
    }

    pub async fn edit(&self, path: &Path) {
        let code = "vim.api.nvim_set_current_buf(vim.fn.bufadd(...))";
        self.nvim.exec_lua(code, vec![path.to_str().unwrap().into()]).await.unwrap();
    }

    /// Neovim reads them before it answers the next call.
    pub async fn keys(&self, keys: &str) {
        self.nvim.input(keys).await.unwrap();
    }

    /// Pastes as a terminal does.
    pub async fn paste(&self, text: &str) {
        self.nvim.paste(text, false, -1).await.unwrap();
    }

    /// Typed while Neovim is busy, CTRL-C would interrupt it instead of running its mapping.
    pub async fn press_ctrl_c(&self) {
        self.lua("vim.api.nvim_feedkeys(vim.keycode('<C-c>'), 't', false)").await;
    }

    pub async fn screen(&self) -> String {
        self.string("T.screen()").await
    }

    /// The text of the buffer with this filetype.
    pub async fn text(&self, filetype: &str) -> String {
        self.string(&format!("T.text(T.buf('{filetype}'))")).await
    }

    pub async fn until(&self, condition: &str) {
        self.until_every(POLL, condition).await;
    }

    pub async fn until_every(&self, pause: Duration, condition: &str) {
        self.poll_every(pause, condition, async || self.eval(&format!("not not ({condition})")).await == true).await;
    }

    pub async fn until_screen(&self, part: &str) {
        self.poll(part, async || self.screen().await.contains(part)).await;
    }

    pub async fn until_text(&self, filetype: &str, part: &str) {
        self.poll(part, async || self.text(filetype).await.contains(part)).await;
    }

    pub async fn until_notified(&self, part: &str) {
        self.poll(part, async || self.string("table.concat(T.notices, '\\n')").await.contains(part)).await;
    }

    /// Waits until the chat holds `part` and its runs have ended.
    pub async fn until_answered(&self, part: &str) {
        self.until_text(CHAT, part).await;
        self.poll("the run to end", async || !self.screen().await.contains("Working")).await;
    }

    /// Checks that the user was shown no message and no error.
    pub async fn assert_quiet(&self) {
        assert_eq!(self.eval("{ T.notices, vim.v.errmsg }").await, json!([[], ""]));
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.child.id().unwrap() as i32).unwrap(), signal).unwrap();
    }

    pub async fn quit(self) {
        self.quit_with("<Esc>:qall!<CR>").await;
    }

    pub async fn quit_with(mut self, keys: &str) {
        // It may be gone before it can answer.
        self.nvim.input(keys).await.ok();
        within("Neovim to exit", self.child.wait()).await.unwrap();
    }

    async fn string(&self, expression: &str) -> String {
        self.eval(expression).await.as_str().unwrap().into()
    }

    async fn poll(&self, what: &str, condition: impl AsyncFn() -> bool) {
        self.poll_every(POLL, what, condition).await;
    }

    async fn poll_every(&self, pause: Duration, what: &str, condition: impl AsyncFn() -> bool) {
        let start = Instant::now();
        while !condition().await {
            if start.elapsed() > PATIENCE {
                let messages = self.eval("{ T.notices, vim.fn.execute('messages') }").await;
                panic!("gave up waiting for {what:?}\n{}\n{messages}", self.screen().await);
            }
            tokio::time::sleep(pause).await;
        }
    }
}
