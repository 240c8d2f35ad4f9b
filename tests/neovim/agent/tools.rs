//! The tools that the editor answers, and the user's own.

use serde_json::json;

use super::{approve, call, editing, exchange, offered_tools};
use crate::neovim::editor::{CHAT, Editor};
use crate::neovim::last_message;
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

#[tokio::test]
async fn the_model_sees_open_files_and_diagnostics_but_none_of_a_secret() {
    let (sandbox, editor) = editing("one\ntwo\n").await;
    sandbox.write(".env", "KEY=hunter2\n");
    let code = r#"
        local secret, space = vim.fn.bufadd(".env"), vim.api.nvim_create_namespace("lint")
        vim.fn.bufload(secret)
        vim.diagnostic.set(space, secret, { { lnum = 0, col = 0, message = "hunter2 is weak" } })
        vim.diagnostic.set(space, 0, { { lnum = 1, col = 0, message = "two is odd", severity = 2 } })"#;
    editor.lua(code).await;
    editor.keys("jA!<Esc>").await;
    assert_has(call(&sandbox, &editor, "workspace", json!({})).await, "main.lua:2: unsaved: the cursor; lines 1-2");
    let all = call(&sandbox, &editor, "diagnostics", json!({})).await;
    assert_has(&all, "main.lua:2: warning: two is odd");
    assert_lacks(all, "hunter2");
    sandbox.write("closed.lua", "");
    assert_has(call(&sandbox, &editor, "diagnostics", json!({ "path": "closed.lua" })).await, "reports none");
    let hover = json!({ "action": "hover", "path": "main.lua", "line": 1, "symbol": "one" });
    assert_has(call(&sandbox, &editor, "lsp", hover).await, "No language server");
}

#[tokio::test]
async fn shown_locations_fill_the_quickfix_list_and_leave_the_cursor() {
    let (sandbox, editor) = editing("one\ntwo\n").await;
    let items = json!([{ "path": "main.lua", "line": 2, "text": "look\nhere", "kind": "error" }]);
    call(&sandbox, &editor, "show_locations", json!({ "title": "Suspects", "items": items })).await;
    editor.until_screen("main.lua|2| error: look here").await;
    assert_eq!(editor.eval("{ vim.bo.filetype, vim.fn.line('.') }").await, json!(["lua", 1]));
}

#[tokio::test]
async fn lua_tools_answer_at_once_or_later_and_may_fail() {
    let (sandbox, editor) = editing("").await;
    let tools = r#"{ lua_tools = {
        shout = { description = "Shouts", read_only = true, run = function(args) return args.text:upper() end,
                  parameters = { type = "object", properties = { text = {} }, required = {} } },
        later = { description = "Waits", read_only = true, async = true, run = function(_, done) Done = done end },
        broken = { description = "Fails", read_only = true, run = function() error("no luck") end },
        change = { description = "Changes", run = function() Changed = true end },
    } }"#;
    editor.setup(tools).await;
    assert_eq!(call(&sandbox, &editor, "shout", json!({ "text": "hey" })).await, "HEY");
    assert!(offered_tools(&sandbox).contains(&"later".into()));
    let tools = sandbox.provider.requests()[0].body["tools"].to_string();
    assert_has(tools, r#""text":{}"#);
    assert_has(call(&sandbox, &editor, "broken", json!({})).await, "no luck");

    sandbox.provider.script([Turn::call("later", json!({})), Turn::call("change", json!({})), Turn::text("Over.")]);
    editor.command("Vantage wait").await;
    editor.until("Done").await;
    editor.setup("{}").await;
    editor.lua("vim.uv.new_timer():start(0, 0, function() Done('at last'); Done('twice') end)").await;
    editor.until_text(CHAT, "? change").await;
    assert_eq!(last_message(&sandbox), "at last");
    assert_eq!(editor.eval("Changed == nil").await, true);
    approve(&editor, "change").await;
    editor.until_answered("Over.").await;
    assert_eq!(editor.eval("Changed").await, true);
}

#[tokio::test]
async fn each_editors_commands_see_its_own_path_and_variables() {
    let sandbox = Sandbox::new().await;
    sandbox.configure_more("[permission.allow.bash.arguments]\ncommand = ['^whose$']\n");
    let (one, two) = (Editor::start(&sandbox).await, Editor::start(&sandbox).await);
    for (editor, name) in [(&one, "one"), (&two, "two")] {
        sandbox.write(format!("{name}/whose"), format!("#!/bin/sh\necho program {name}, variable $OWNER\n"));
        let code = r#"
            vim.fn.setfperm("NAME/whose", "rwx------")
            vim.env.PATH, vim.env.OWNER = vim.fn.getcwd() .. "/NAME:" .. vim.env.PATH, "NAME""#;
        editor.lua(&code.replace("NAME", name)).await;
    }
    for (editor, name) in [(&one, "one"), (&two, "two"), (&one, "one")] {
        let told = call(&sandbox, editor, "bash", json!({ "command": "whose" })).await;
        assert_has(told, &format!("program {name}, variable {name}"));
    }
}

#[tokio::test]
async fn the_approval_key_lets_edits_through_and_plan_mode_refuses_them() {
    let (sandbox, editor) = editing("old\n").await;
    editor.setup("{ plan_model = 'local/planner' }").await;
    editor.keys(":Vantage<CR><Esc>gA").await;
    editor.until_screen("Prompt [edits]").await;
    call(&sandbox, &editor, "edit", json!({ "path": "main.lua", "old_text": "old", "new_text": "new" })).await;
    assert_eq!(std::fs::read_to_string(sandbox.project.join("main.lua")).unwrap(), "new\n");

    editor.keys("gAgAgL").await;
    editor.until_screen("Prompt [plan]  ").await;
    exchange(&sandbox, &editor, "think", "A plan.").await;
    let refused =
        call(&sandbox, &editor, "edit", json!({ "path": "main.lua", "old_text": "new", "new_text": "newer" })).await;
    assert_has(refused, "plan mode is on");
    assert_eq!(sandbox.provider.requests().last().unwrap().body["model"], "planner");

    editor.keys("i/plan<CR><Esc>").await;
    sandbox.provider.script([Turn::call("write", json!({ "path": "b.txt", "content": "" }))]);
    editor.command("Vantage do it").await;
    editor.until_text(CHAT, "? write b.txt").await;
}

#[tokio::test]
async fn an_ex_command_is_written_and_not_run() {
    let (sandbox, editor) = editing("").await;
    sandbox.provider.script([Turn::text("```vim\n:let g:ran = '<CR>é'\n```")]);
    editor.command("VantageCmd set a variable").await;
    editor.until("vim.fn.getcmdline() ~= ''").await;
    assert_eq!(editor.eval("{ vim.fn.getcmdline(), vim.g.ran }").await, json!(["let g:ran = '<CR>é'"]));
    editor.keys("<CR>").await;
    editor.until("vim.g.ran").await;
}

#[tokio::test]
async fn health_says_why_the_sandbox_cannot_work() {
    let (sandbox, editor) = editing("").await;
    sandbox.configure_more("[shell]\nsandbox = true\n");
    editor.command("let $PATH = $HOME | checkhealth vantage").await;
    editor.until_text("checkhealth", "Commands ask, since the sandbox cannot work").await;
}
