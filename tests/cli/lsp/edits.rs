//! Fixes, rewrites and hunks in the editor's documents.

use serde_json::{Value, json};

use super::client::{Client, uri};
use super::{FINDING, add_finding, faulty, reviewed, with_cart};
use crate::daemon::explain::CART;
use crate::daemon::review::{commit, read, sent};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

const HUNK: &str = "4: Pending hunk (+1 -1)";
const CHANGED: &str = "4: Changed since the review";

#[tokio::test]
async fn a_fix_is_a_hunk_in_the_document_in_every_file_format() {
    let windows = |text: &str| text.trim_end().replace('\n', "\r\n");
    for (bom, format) in [("", &(|text: &str| text.to_owned()) as &dyn Fn(&str) -> String), ("\u{feff}", &windows)] {
        let sandbox = Sandbox::new().await;
        sandbox.write("cart.lua", format!("{bom}{}", format(CART)));
        commit(&sandbox).await;
        let on_disk = format!("{bom}{}", format(&faulty()));
        let path = sandbox.write("cart.lua", &on_disk);
        add_finding(&sandbox).await;
        let mut client = Client::start(&sandbox).await;
        let cart = client.open(&path).await;
        client.until_diagnostics(&cart, &[FINDING]).await;

        client.choose(&cart, [4, 4], "Fix: Wrong sign").await;
        client.until_diagnostics(&cart, &[CHANGED, HUNK]).await;
        assert_eq!((client.text(&cart), read(&sandbox, "cart.lua")), (&*format(CART), on_disk));
        assert_has(client.hover(&cart, 4).await, "**Pending hunk**\n\n```diff\n-    sum = sum - item.price\n+    sum");
        client.choose(&cart, [4, 4], "Reject hunk").await;
        client.until_diagnostics(&cart, &[FINDING]).await;
        assert_eq!(client.text(&cart), format(&faulty()));

        client.choose(&cart, [4, 4], "Fix").await;
        client.until_diagnostics(&cart, &[CHANGED, HUNK]).await;
        std::fs::write(&path, format!("{bom}{}", client.text(&cart))).unwrap();
        client.notify("textDocument/didSave", json!({ "textDocument": { "uri": cart } })).await;
        let api = sandbox.daemon().await;
        let route = format!("/v1/changes?path={}", path.display());
        let hunks = async || api.get(&route).await.json["items"][0]["hunks"].as_array().unwrap().len();
        assert_eq!(hunks().await, 1);
        client.choose(&cart, [4, 4], "Accept hunk").await;
        client.until_diagnostics(&cart, &[CHANGED]).await;
        assert_eq!(hunks().await, 0);
    }
}

#[tokio::test]
async fn typing_is_never_overwritten() {
    let sandbox = reviewed().await;
    let mut client = Client::start(&sandbox).await;
    let cart = client.open(sandbox.project.join("cart.lua")).await;
    client.until_diagnostics(&cart, &[FINDING]).await;
    for (typed, always_confirms_edits) in [("  ", false), ("\t", true)] {
        client.always_confirms_edits = always_confirms_edits;
        client.types_before_edit = Some(([0, 5], typed));
        client.choose(&cart, [4, 4], "Fix").await;
        client.until_diagnostics(&cart, &[CHANGED, HUNK]).await;
        client.choose(&cart, [4, 4], "Reject hunk").await;
        client.until_diagnostics(&cart, &[FINDING]).await;
    }
    client.always_confirms_edits = false;
    client.types_before_edit = Some(([3, 4], "--"));
    client.choose(&cart, [4, 4], "Fix").await;
    client.until_told("was typing").await;
    assert_eq!(client.text(&cart), faulty().replacen("local", "local\t  ", 1).replace("sum = sum", "--sum = sum"));

    let explain = client.action(&cart, [3, 4], "Explain the selection").await;
    client.insert(&cart, [0, 0], "\n").await;
    client.execute(explain).await;
    client.until_told("The text has changed").await;
}

#[tokio::test]
async fn a_comment_gives_the_instruction_for_a_rewrite_and_returns_if_the_run_fails() {
    let (sandbox, mut client, cart) = with_cart().await;
    client.insert(&cart, [3, 0], "    -- vantage: count the quantity\n").await;
    let commented = client.text(&cart).to_owned();
    sandbox.provider.script([Turn::error(401, "Bad key")]);
    client.choose(&cart, [4, 4], "Rewrite: count the quantity").await;
    client.until_text(&cart, CART).await;
    client.types_before_edit = Some(([0, 0], "-- Mine\n"));
    client.until_told("Bad key").await;
    assert_eq!(client.text(&cart), format!("-- Mine\n{commented}"));
    client.close(&cart).await;
    client.open(sandbox.project.join("cart.lua")).await;
    client.insert(&cart, [3, 0], "    -- vantage: count the quantity\n").await;

    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn]);
    client.choose(&cart, [4, 4], "Rewrite").await;
    client.until("$/progress", "Rewriting").await;
    client.until_text(&cart, CART).await;
    client.until("$/progress", "Rewriting").await;
    client.insert(&cart, [0, 0], "-- Typed meanwhile\n").await;
    feed.send("```lua\n    sum = sum + item.price * item.quantity\n```");
    feed.finish();
    client.until_diagnostics(&cart, &["5: Pending hunk"]).await;
    assert_eq!(client.text(&cart), format!("-- Typed meanwhile\n{}", CART.replace("price", "price * item.quantity")));
    assert_has(sent(&sandbox), "count the quantity");
    assert_lacks(sent(&sandbox), "vantage:");
    client.until_told("The change is a pending hunk").await;
    assert_lacks(client.unread(), "Changed cart.lua");
    assert_eq!(read(&sandbox, "cart.lua"), CART);
}

#[tokio::test]
async fn saved_actions_are_code_actions_and_get_other_servers_diagnostics() {
    let (sandbox, mut client, cart) = with_cart().await;
    sandbox.write(".vantage/actions/ask-why.md", "---\ninput: required\n---\nSay why.");
    client.execute(json!({ "command": "vantage.threads" })).await;
    client.until_told("There are no open threads").await;
    let at_cursor = client.titles(&cart, [2, 2]).await;
    for hidden in ["/fix", "/commit", "/ask-why"] {
        assert_lacks(&at_cursor, hidden);
    }
    sandbox.provider.script([Turn::text("```lua\n  local sum = 0.0\n  for _, item in ipairs(items) do\n```")]);
    client.choose(&cart, [2, 3], "/fix Fix the code").await;
    client.until_text(&cart, &CART.replace("= 0", "= 0.0")).await;
    assert_has(sent(&sandbox), "Unused sum");

    client.insert(&cart, [0, 0], "-- vantage: no cents\n").await;
    sandbox.provider.script([Turn::text("Because of rounding.")]);
    client.choose(&cart, [1, 1], "/ask-why no cents").await;
    assert_eq!(client.until_answer().await.1, "Because of rounding.\n");
}

#[tokio::test]
async fn a_change_on_disk_is_loaded_into_helix_and_announced_in_other_editors() {
    let (sandbox, mut other, cart) = with_cart().await;
    let params = json!({ "rootUri": uri(&sandbox.project), "clientInfo": { "name": "helix" } });
    let mut helix = Client::start_with(&sandbox, params).await;
    helix.open(sandbox.project.join("cart.lua")).await;
    for client in [&mut other, &mut helix] {
        client.execute(json!({ "command": "vantage.threads" })).await;
        client.until_told("There are no open threads").await;
    }
    let edit = json!({ "path": "cart.lua", "old_text": "sum + ", "new_text": "sum - " });
    sandbox.provider.script([Turn::call("edit", edit), Turn::text("Done.")]);
    let api = sandbox.daemon().await;
    api.run(&api.session().await, json!({ "prompt": "Edit.", "approval": "edits" })).await.finish().await;

    helix.until_text(&cart, &faulty()).await;
    helix.until_diagnostics(&cart, &[HUNK]).await;
    other.until_diagnostics(&cart, &["1: This file has changed on disk"]).await;
    assert_eq!(other.text(&cart), CART);
    helix.choose(&cart, [4, 4], "Reject hunk").await;
    helix.until_text(&cart, CART).await;
    helix.save(&cart).await;
    helix.until_diagnostics(&cart, &[]).await;
    other.until_diagnostics(&cart, &[]).await;
}

#[tokio::test]
async fn an_editor_that_takes_no_edits_gets_fixes_on_disk_unless_it_has_unsaved_text() {
    let sandbox = reviewed().await;
    let mut client = Client::start_with(&sandbox, json!({ "capabilities": {} })).await;
    let path = sandbox.project.join("cart.lua");
    let cart = client.open(&path).await;
    client.insert(&cart, [6, 3], " -- Mine").await;
    client.until_diagnostics(&cart, &[FINDING]).await;
    client.choose(&cart, [4, 4], "Fix").await;
    client.until_told("does not accept edits").await;
    assert_eq!(read(&sandbox, "cart.lua"), faulty());

    client.save(&cart).await;
    client.choose(&cart, [4, 4], "Fix").await;
    client.until_diagnostics(&cart, &["1: This file has changed on disk"]).await;
    assert_eq!(read(&sandbox, "cart.lua"), format!("{} -- Mine\n", CART.trim_end()));
}

#[tokio::test]
async fn a_change_on_disk_joins_typing_in_helix_or_stays_announced() {
    let sandbox = Sandbox::new().await;
    let params = json!({ "rootUri": uri(&sandbox.project), "clientInfo": { "name": "helix" } });
    let mut helix = Client::start_with(&sandbox, params).await;
    let cart = helix.open(sandbox.write("cart.lua", CART)).await;
    let api = sandbox.daemon().await;
    let session = api.session().await;
    let call = async |helix: &mut Client, tool, arguments| {
        // The answer shows that the daemon has the editor's earlier reports.
        helix.execute(json!({ "command": "vantage.threads" })).await;
        helix.until_told("There are no open threads").await;
        sandbox.provider.script([Turn::call(tool, arguments), Turn::text("Done.")]);
        api.run(&session, json!({ "prompt": "Edit.", "approval": "edits" })).await.finish().await;
    };
    let edit = |old, new| json!({ "path": "cart.lua", "old_text": old, "new_text": new });

    helix.types_before_edit = Some(([0, 0], "-- Mine\n"));
    call(&mut helix, "edit", edit("sum + ", "sum - ")).await;
    helix.until_text(&cart, &format!("-- Mine\n{}", faulty())).await;
    helix.until_diagnostics(&cart, &["5: Pending hunk"]).await;
    helix.save(&cart).await;
    helix.choose(&cart, [5, 5], "Accept hunk").await;
    helix.until_diagnostics(&cart, &[]).await;

    helix.types_before_edit = Some(([4, 0], "    -- vantage: add\n--"));
    call(&mut helix, "edit", edit("sum - ", "sum * ")).await;
    let warns = |found: &[Value]| json!(found).to_string().contains("saving would overwrite that change");
    helix.until_published(&cart, warns).await;
    helix.choose(&cart, [5, 5], "Rewrite: add").await;
    helix.until_told("The file has changed on disk").await;
    assert_has(helix.text(&cart), "vantage: add\n--    sum = sum - ");
    assert_has(read(&sandbox, "cart.lua"), "sum * ");

    let path = sandbox.project.join("new.lua");
    call(&mut helix, "write", json!({ "path": "new.lua", "content": "return 1\n" })).await;
    let new = helix.open(path).await;
    helix.until_diagnostics(&new, &["1: Pending hunk"]).await;
    helix.choose(&new, [1, 1], "Reject hunk").await;
    helix.until_told("new.lua was removed").await;
    helix.until_diagnostics(&new, &["1: This file was removed"]).await;
}
