//! A real Helix on a pseudo-terminal, with the settings that the manual gives.

use std::fs;

use serde_json::json;

use super::reviewed;
use crate::daemon::explain::CART;
use crate::daemon::review::read;
use crate::support::provider::Turn;
use crate::support::{Sandbox, Terminal, until};

const MANUAL: &str = include_str!("../../../docs/guide/language-server.md");

async fn helix(sandbox: &Sandbox) -> (Terminal, tokio::process::Child) {
    let program = std::env::var_os("VANTAGE_TEST_HELIX").expect("`make test-peers` installs Helix");
    let example = MANUAL.split("```").find(|block| block.contains("[language-server.vantage]")).unwrap();
    let languages =
        example.split_once('\n').unwrap().1.replace("\"rust\"", "\"lua\"").replace("\"rust-analyzer\", ", "");
    let config = sandbox.home.join(".config/helix");
    fs::create_dir_all(&config).unwrap();
    fs::write(config.join("languages.toml"), languages).unwrap();
    let (mut helix, child) = Terminal::run_program(sandbox, &program, &["cart.lua"], (140, 30), &[]);
    helix.until("● 1").await;
    (helix, child)
}

/// Opens the code actions, and picks the entry that is `steps` below the first.
async fn choose(helix: &mut Terminal, title: &str, steps: usize) {
    helix.send(" a").await;
    helix.until(title).await;
    helix.send(&format!("{}\r", "\t".repeat(steps))).await;
}

#[tokio::test]
#[ignore = "needs Helix"]
async fn helix_shows_a_finding_and_applies_its_fix() {
    let sandbox = reviewed().await;
    let (mut helix, _child) = helix(&sandbox).await;
    helix.send("]d").await;
    helix.until("Wrong sign: It goes wrong.").await;
    helix.send(" k").await;
    helix.until("Suggested fix").await;
    helix.send(";").await;
    choose(&mut helix, "Fix: Wrong sign", 0).await;
    helix.until_gone("sum - item").await;
    helix.send("gl").await;
    helix.until("Pending hunk").await;
    helix.send(":write\r").await;
    until("the fix to be saved", async || read(&sandbox, "cart.lua") == CART).await;
}

#[tokio::test]
#[ignore = "needs Helix"]
async fn helix_approves_a_call_follows_its_edit_and_opens_the_answer() {
    let sandbox = reviewed().await;
    sandbox.write(".vantage/actions/round.md", "Round the sum.");
    let (mut helix, _child) = helix(&sandbox).await;
    let edit = json!({ "path": "cart.lua", "old_text": "return sum", "new_text": "return round(sum)" });
    sandbox.provider.script([Turn::call("edit", edit), Turn::text("The sum is rounded now.")]);
    helix.send(":lsp-workspace-command vantage.action {\"id\":\"round\"}\r").await;
    helix.until("Vantage waits for your answer").await;
    choose(&mut helix, "Allow: ", 1).await;
    helix.until("return round(sum)").await;
    helix.until("The answer is ready").await;
    helix.send(":lsp-workspace-command vantage.showAnswer\r").await;
    helix.until("The sum is rounded now.").await;
}
