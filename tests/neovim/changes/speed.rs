//! What edits and hunks cost Neovim's main loop. Run with `--ignored --nocapture`.

use serde_json::json;

use super::{Desk, edit, settle};
use crate::provider::Turn;

/// Takes the CPU time of each of the plugin's turns on the main loop: what it schedules, and its listeners for changes and keys.
const STOPWATCH: &str = r#"
    Longest = 0
    local function timed(callback)
      return function(...)
        local start = os.clock()
        local result = callback(...)
        Longest = math.max(Longest, (os.clock() - start) * 1000)
        return result
      end
    end
    local schedule, attach, on_key = vim.schedule, vim.api.nvim_buf_attach, vim.on_key
    vim.schedule = function(callback) schedule(timed(callback)) end
    vim.on_key = function(callback, namespace) return on_key(timed(callback), namespace) end
    vim.api.nvim_buf_attach = function(buf, send, handlers) return attach(buf, send, vim.tbl_map(timed, handlers)) end
"#;

fn source(changed_every: usize) -> String {
    let line =
        |n: usize| format!("local value_{n} = {}({n}, 'text')\n", if n % changed_every == 7 { "new" } else { "old" });
    (1..=50_000).map(line).collect()
}

async fn report(desk: &Desk, what: &str) {
    settle(&desk.editor).await;
    println!("{what}: longest turn {:.1} ms", desk.editor.eval("Longest").await.as_f64().unwrap());
    desk.editor.lua("Longest = 0").await;
}

#[tokio::test]
#[ignore = "a benchmark"]
async fn a_file_of_50_000_lines() {
    let desk = Desk::new("big.txt", source(1)).await;
    desk.editor.lua(STOPWATCH).await;
    desk.calls(&[("ls", json!({}))]).await;
    desk.editor.lua("Longest = 0").await;

    desk.edit("value_25000 = old", "value_25000 = new").await;
    report(&desk, "the first edit, to disk").await;
    let api = desk.sandbox.daemon().await;
    desk.sandbox
        .provider
        .script([Turn::call("edit", edit("big.txt", "value_9 = old", "value_9 = new")), Turn::text("Done.")]);
    let run = json!({ "prompt": "Change it", "approval": "auto" });
    api.run(&api.session().await, run).await.finish().await;
    desk.editor.until("vim.b.vantage_hunks == 2").await;
    report(&desk, "another client's edit, which Neovim reloads").await;
    desk.edit("value_100 = old", "value_100 = new").await;
    report(&desk, "a later edit, to disk").await;
    // Its events are not followed, since no model writes 2 MB in one call.
    let write = json!({ "path": "big.txt", "content": source(250) });
    desk.sandbox.provider.script([Turn::call("write", write), Turn::text("Done.")]);
    let submit = "require('vantage.daemon.runs').submit(require('vantage.editor.scope').place(), RUN, function() end)";
    desk.editor.lua(&submit.replace("RUN", "{ prompt = 'Change it', approval = 'auto' }")).await;
    desk.editor.until("vim.b.vantage_hunks == 200").await;
    report(&desk, "200 hunks at once").await;

    desk.editor.keys("ggO").await;
    for word in ["typing ", "above<CR>", "all ", "of<CR>", "them"] {
        desk.editor.keys(word).await;
        settle(&desk.editor).await;
    }
    report(&desk, "typing with 200 hunks").await;
    desk.edit("value_40000 = old", "value_40000 = new").await;
    report(&desk, "an edit to the unsaved buffer").await;
    assert_eq!(desk.editor.eval("vim.b.vantage_hunks").await, 201);
}
