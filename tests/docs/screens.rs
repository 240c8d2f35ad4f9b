//! The README's pictures: a real Neovim in tmux and the terminal interface, with a scripted model. `make screens` takes them.

use std::fs;

use serde_json::json;

use super::page::checkout;
use super::svg;
use crate::daemon::explain::annotating;
use crate::daemon::review::submitting;
use crate::support::provider::Turn;
use crate::support::{Output, Sandbox, Terminal, until};

const CART: &str = "\
local M = {}

-- What the items cost, in cents.
function M.total(items, discount)
  local sum = 0
  for _, item in ipairs(items) do
    sum = sum + item.price * item.count
  end
  sum = sum * (1 - (discount or 0))
  return math.floor(sum + 0.5)
end

return M
";
const TEST: &str = "assert(dofile('cart.lua').total({ { price = 250, count = 2 } }) == 500)\n";
const SETUP: &str = "{ daemon = { command = 'vantage' }, ui = { chat = { width = 0.55 } } }";
const SUM: &str = "sum = sum + item.price * item.count";
const FAULTY_SUM: &str = "sum = sum + item.price";

struct Studio {
    sandbox: Sandbox,
    size: (u16, u16),
}

impl Studio {
    /// `CART` is committed, and Neovim shows `cart` in its place.
    async fn open(cart: &str, background: &str, size @ (rows, columns): (u16, u16)) -> Self {
        let studio = Self { sandbox: Sandbox::new().await, size };
        let sandbox = &studio.sandbox;
        sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^nvim -l ']");
        sandbox.write("cart.lua", CART);
        sandbox.write("test.lua", TEST);
        sandbox.git(&["add", "."]).await;
        sandbox.git(&["commit", "-qm", "Start"]).await;
        sandbox.write("cart.lua", cart);
        let init = format!("lua vim.opt.runtimepath:prepend({:?}); require('vantage').setup({SETUP})", checkout());
        let options = format!(
            "set number termguicolors noruler noshowcmd showtabline=0 background={background} fillchars=eob:\\ "
        );
        let (rows, columns) = (rows.to_string(), columns.to_string());
        let session = ["new-session", "-d", "-x", &columns, "-y", &rows];
        studio
            .tmux(&[&session[..], &["nvim", "--clean", "-n", "--cmd", &init, "--cmd", &options, "cart.lua"]].concat())
            .await;
        studio.until("return M").await;
        studio
    }

    async fn tmux(&self, arguments: &[&str]) -> String {
        let mut tmux = self.sandbox.command("tmux");
        let output = Output::of(tmux.args(["-u", "-f", "/dev/null", "-S", "../tmux"]).args(arguments)).await;
        assert_eq!(output.code, Some(0), "{output:?}");
        output.stdout
    }

    async fn run(&self, command: &str, awaited: &str) {
        self.tmux(&["send-keys", command, "Enter"]).await;
        self.until(awaited).await;
    }

    async fn until(&self, text: &str) {
        until(text, async || self.tmux(&["capture-pane", "-p"]).await.contains(text)).await;
    }

    async fn until_gone(&self, text: &str) {
        until(text, async || !self.tmux(&["capture-pane", "-p"]).await.contains(text)).await;
    }

    /// Clears the command line first.
    async fn take(&self, name: &str) {
        self.run(":echo 'Taking it'", "\nTaking it").await;
        self.tmux(&["send-keys", "C-l"]).await;
        self.until_gone("Taking it").await;
        let mut terminal = vt100::Parser::new(self.size.0, self.size.1, 0);
        terminal.process(
            self.tmux(&["capture-pane", "-peN"]).await.trim_end_matches('\n').replace('\n', "\r\n").as_bytes(),
        );
        fs::write(checkout().join(format!("docs/screens/{name}.svg")), svg::draw(terminal.screen())).unwrap();
    }
}

impl Drop for Studio {
    fn drop(&mut self) {
        self.sandbox.command("tmux").args(["-S", "../tmux", "kill-server"]).as_std_mut().status().ok();
    }
}

#[tokio::test]
#[ignore = "`make screens` runs it"]
async fn chat() {
    let studio = Studio::open(&CART.replace(SUM, FAULTY_SUM), "dark", (19, 112)).await;
    studio.sandbox.provider.script([
        Turn::call("read", json!({ "path": "cart.lua" })),
        Turn::call("edit", json!({ "path": "cart.lua", "old_text": FAULTY_SUM, "new_text": SUM })),
        Turn::call("bash", json!({ "command": "nvim -l test.lua" })),
        Turn::text("`total` ignored each item's **count**. It now multiplies by it, and the test passes."),
    ]);
    studio.run(":Vantage make the failing test pass", "Waiting for you").await;
    studio.run(":VantageAnswer accept", "passes.").await;
    studio.until("hunk pending").await;
    studio.take("chat").await;
}

#[tokio::test]
#[ignore = "`make screens` runs it"]
async fn annotations() {
    let studio = Studio::open(CART, "light", (17, 80)).await;
    studio.sandbox.provider.script([annotating(&[
        (6, "for _, item in ipairs(items) do", "`ipairs` stops at the first nil, so a hole in `items` ends the sum."),
        (10, "return math.floor(", "LuaJIT has no `round`. Adding 0.5 before `floor` gives the nearest cent."),
    ])]);
    studio.run(":VantageSetLens learning I am new to Lua", "learning").await;
    studio.run(":VantageAnnotate buffer", "nearest").await;
    studio.take("annotations").await;
}

#[tokio::test]
#[ignore = "`make screens` runs it"]
async fn review() {
    let studio = Studio::open(&CART.replace(SUM, FAULTY_SUM), "dark", (18, 112)).await;
    studio.sandbox.provider.script([submitting(&[json!({
        "file": "cart.lua", "side": "right", "line": 7, "anchor": FAULTY_SUM, "severity": "error",
        "title": "The count is ignored", "description": "Two of an item now cost as much as one.",
        "fix": { "old_text": FAULTY_SUM, "new_text": SUM },
    })])]);
    studio.run(":VantageReview", "The count is ignored").await;
    studio.run(":cclose | VantageReviewTour", "* item.count").await;
    studio.until("Two of an item").await;
    studio.take("review").await;
}

#[tokio::test]
#[ignore = "`make screens` runs it"]
async fn terminal() {
    let sandbox = Sandbox::new().await;
    sandbox.write("cart.lua", CART.replace(SUM, FAULTY_SUM));
    sandbox.provider.script([
        Turn::call("read", json!({ "path": "cart.lua" })),
        Turn::call("edit", json!({ "path": "cart.lua", "old_text": FAULTY_SUM, "new_text": SUM })),
        Turn::text("`total` ignored each item's **count**. I will run the test now.")
            .and_call("bash", json!({ "command": "nvim -l test.lua" })),
    ]);
    let (mut terminal, _child) = Terminal::run_with(&sandbox, &[], (88, 20), &[]);
    terminal.until("local/test").await;
    terminal.send("Make the failing test pass\r").await;
    terminal.until("y   Allow").await;
    terminal.send("y").await;
    terminal.until("nvim -l test.lua\n  This needs").await;
    terminal.until("y   Allow").await;
    fs::write(checkout().join("docs/screens/terminal.svg"), svg::draw(terminal.screen())).unwrap();
}
