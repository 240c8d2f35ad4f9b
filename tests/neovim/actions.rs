//! Actions in Neovim.

use serde_json::json;

use crate::daemon::actions::{Sent, define};
use crate::neovim::editor::{CHAT, Editor, PROMPT};
use crate::support::provider::Turn;
use crate::support::{Sandbox, assert_has, assert_lacks};

const CODE: &str = "local M = {}\ndo\n  function M.add(a, b)\n    return a + b\n  end\nend\nreturn M";

/// With the cursor inside the function.
async fn editing(actions: &str) -> (Sandbox, Editor) {
    let sandbox = Sandbox::new().await;
    let editor = Editor::start(&sandbox).await;
    if !actions.is_empty() {
        editor.setup(&format!("{{ actions = {{ {actions} }} }}")).await;
    }
    editor.edit(&sandbox.write("sum.lua", format!("{CODE}\n"))).await;
    editor.lua("Code = vim.fn.bufnr()").await;
    editor.keys("4G").await;
    (sandbox, editor)
}

async fn until_code(editor: &Editor, text: &str) {
    editor.until(&format!("T.text(Code) == {}", json!(text))).await;
}

#[tokio::test]
async fn a_chat_action_gets_its_own_window_and_keeps_its_system_prompt() {
    let (sandbox, editor) = editing(
        "poet = { mode = 'chat', range = true, chat = { cmd = 'topleft split', wo = { number = true } }, instructions = {
           { role = 'system', content = 'You answer in rhyme.' },
           require('vantage.instructions').current_context({ show_line_numbers = false }),
           { role = 'user', content = function(ctx) Calls = (Calls or 0) + 1; return ctx.mode .. ctx.pos[2] .. vim.bo.ft end,
             description = 'the facts' },
           { role = 'user', content = 'Unseen words', hide = true },
         } }",
    )
    .await;
    editor.command("Vantage /poet").await;
    editor.until_notified("/poet needs lines").await;
    sandbox.provider.script([Turn::text("A rhyme."), Turn::text("Another.")]);
    editor.command("3,4Vantage /poet briefly").await;
    editor.until_answered("A rhyme.").await;
    let sent = Sent::last(&sandbox);
    assert_has(sent.prompt(), "```lua\n  function M.add(a, b)\n    return a + b\n```\n\nv4lua\n\nUnseen words");
    assert_has(editor.text(CHAT).await, "You · sum.lua:3-4 · the facts\n/poet briefly");
    let facts = "{ vim.fn.bufwinnr(T.buf('vantage')), vim.wo[vim.fn.win_getid(1)].number, vim.fn.bufnr() == Code }";
    assert_eq!(editor.eval(facts).await, json!([1, true, true]));

    editor.command("Vantage once more").await;
    editor.until_answered("Another.").await;
    assert!(Sent::last(&sandbox).system().starts_with("You answer in rhyme."));
    assert_eq!(editor.eval("Calls").await, 1);
}

#[tokio::test]
async fn an_insert_action_places_and_revises_its_lines_as_one_undo_step() {
    let (sandbox, editor) = editing(
        "note = { mode = 'insert', instructions = { 'current_context' }, range = true,
           capture = require('vantage.capture').treesitter({ '@function.outer' }),
           insert = { placement = function() return 'above' end, cursor = 'end', message = { 'Noting...', 'Comment' },
             post_process = function(args)
               assert(args.lines[1] ~= 'bad', 'no good')
               return vim.tbl_map(function(line) return vim.bo[args.buf].commentstring:format(line) end, args.lines)
             end } }",
    )
    .await;
    let (turn, feed) = Turn::live();
    sandbox.provider.script([turn, Turn::text("bad")]);
    editor.command("Vantage /note").await;
    editor.until_screen("● Noting…").await;
    feed.send("```\nAdds\ntwo.\n```");
    feed.finish();
    until_code(&editor, &CODE.replace("  function", "  -- Adds\n  -- two.\n  function")).await;
    editor.until("vim.deep_equal(vim.api.nvim_win_get_cursor(0), { 4, 8 })").await;
    editor.assert_quiet().await;
    editor.keys("u4G").await;
    editor.lua("V.action('note')").await;
    editor.until_notified("no good").await;
    until_code(&editor, CODE).await;
}

#[tokio::test]
async fn a_diff_action_shows_its_change_side_by_side() {
    let (sandbox, editor) = editing(
        "swap = { mode = 'diff', system = { { role = 'system', content = 'Swap operands.' } }, range = true,
           diff = { cmd = 'tabnew % | vsplit', wo = { 'relativenumber' } } }",
    )
    .await;
    sandbox.provider.script([Turn::text("return b + a")]);
    editor.keys(":nmap Zs <lt>Plug>(vantage-execute-swap)<CR>Zs_").await;
    editor.until("vim.fn.tabpagenr() == 2").await;
    until_code(&editor, &CODE.replace("a + b", "b + a")).await;
    let windows = "vim.tbl_map(function(win) return { vim.wo[win].diff, vim.wo[win].rnu } end, vim.api.nvim_tabpage_list_wins(0))";
    assert_eq!(editor.eval(windows).await, json!([[true, true], [true, false]]));
    editor.command("VantageReject!").await;
    editor.until("#vim.api.nvim_list_wins() == 1").await;
    until_code(&editor, CODE).await;
    editor.assert_quiet().await;
}

#[tokio::test]
async fn a_hidden_action_asks_for_its_input_and_calls_back() {
    let (sandbox, editor) = editing(
        "count = { mode = 'hidden', input = 'required', temperature = 0, tools = {},
           instructions = { require('vantage.instructions').current_buffer({ include_cursor = true }), 'visible_buffers' },
           hidden = { messages = { on_start = 'Counting', on_progress = { 'Still at it' } },
             callback = function(ctx, lines) Got = { ctx.buf == Code, lines } end } },
         never = { enabled = function() return vim.bo.ft == 'c' end }, typo = { modle = 'x' },
         fails = { instructions = { { content = function() error('broke') end } } }",
    )
    .await;
    sandbox.provider.script([Turn::text("one\ntwo")]);
    editor.command("Vantage /count").await;
    editor.until("vim.bo.filetype == 'vantage_prompt'").await;
    editor.keys("the lines<CR>").await;
    editor.until("Got").await;
    assert_eq!(editor.eval("{ Got, #vim.api.nvim_list_wins() }").await, json!([[true, ["one", "two"]], 1]));
    assert_eq!(editor.eval("T.notices").await, json!(["Vantage: Counting", "Vantage: Still at it"]));
    let sent = Sent::last(&sandbox);
    for part in ["cursor is on line 4", "7\treturn M", "- sum.lua: lines 1-7", "/count the lines"] {
        assert_has(sent.prompt(), part);
    }
    assert_eq!((sent.tools().len(), &sent.0["temperature"]), (0, &json!(0.0)));

    for (name, cause) in [("never", "/never is not available here"), ("fails", "broke"), ("commit", "gitcommit")] {
        editor.command(&format!("Vantage /{name}")).await;
        editor.until_notified(cause).await;
    }
    for (name, cause) in [("typo", "unknown field `modle`"), ("nope", "no action, skill or command /nope")] {
        editor.command(&format!("Vantage /{name}")).await;
        editor.until_screen(cause).await;
    }
    assert_eq!(sandbox.provider.requests().len(), 1);
}

#[tokio::test]
async fn fix_sends_the_diagnostics_of_the_function_and_can_be_moved_to_the_chat() {
    let (sandbox, editor) = editing("mend = require('vantage.actions').fix({ chat = true })").await;
    let diagnostics = "{ { lnum = 3, col = 0, message = 'near fault' }, { lnum = 6, col = 0, message = 'far fault' } }";
    editor.lua(&format!("vim.diagnostic.set(vim.api.nvim_create_namespace('lint'), 0, {diagnostics})")).await;
    sandbox.provider.script([Turn::text("In the chat."), Turn::text("function M.add() end")]);
    editor.command("Vantage /mend").await;
    editor.until_answered("In the chat.").await;
    assert_has(Sent::last(&sandbox).prompt(), "sum.lua:4: error: near fault");
    editor.command("Vantage /fix").await;
    until_code(&editor, "local M = {}\ndo\n  function M.add() end\nend\nreturn M").await;
    assert_has(Sent::last(&sandbox).prompt(), "near fault");
    assert_lacks(Sent::last(&sandbox).prompt(), "far fault");
}

#[tokio::test]
async fn commit_writes_into_git_s_own_buffer() {
    let (sandbox, editor) = editing("").await;
    sandbox.git(&["add", "."]).await;
    editor.edit(&sandbox.write(".git/COMMIT_EDITMSG", "\n# Say why.\n")).await;
    sandbox.provider.script([Turn::text("```\nAdd a sum\n\nIt adds.\n```")]);
    editor.command("Vantage /commit").await;
    editor.until("T.text(0) == 'Add a sum\\n\\nIt adds.\\n# Say why.'").await;
    assert_has(Sent::last(&sandbox).prompt(), "+return M");
    editor.assert_quiet().await;
}

#[tokio::test]
async fn a_project_and_a_buffer_choose_their_default_actions() {
    let (sandbox, editor) = editing("terse = { mode = 'diff', system = { 'Be very terse.' } }").await;
    define(&sandbox, "prose", "system: prose_system", "");
    sandbox.write(".vantage/config.json", r#"{ "action": { "diff": "terse", "chat": "prose" } }"#);
    sandbox.provider.script(["return 0", "In prose.", "Explained."].map(Turn::text));
    editor.command("4Vantage! zero").await;
    until_code(&editor, &CODE.replace("a + b", "0")).await;
    assert_has(Sent::last(&sandbox).system(), "Be very terse.");
    editor.command("Vantage hello").await;
    editor.until_answered("In prose.").await;
    assert_has(Sent::last(&sandbox).system(), "editor of prose");

    editor.keys(":let b:vantage = 'explain'<CR>:xmap ZZ <lt>Plug>(vantage-execute)<CR>ggVjZZ").await;
    editor.until_answered("Explained.").await;
    assert_has(Sent::last(&sandbox).prompt(), "sum.lua:1-2");
    editor.assert_quiet().await;
}

#[tokio::test]
async fn the_palette_lists_what_can_run_here_and_the_open_chats() {
    let (sandbox, editor) = editing("mine = { description = 'Of my own' }, tests = false").await;
    define(&sandbox, "bad", "range: 3", "Go.");
    sandbox.provider.script([Turn::text("Explained.")]);
    editor.lua("T.choose('/explain'); vim.cmd('1,2VantageActions')").await;
    editor.until_answered("Explained.").await;
    assert_has(Sent::last(&sandbox).prompt(), "sum.lua:1-2");
    editor.lua("V.toggle(); T.choose('Chat:'); V.actions()").await;
    editor.until("vim.bo.filetype == 'vantage_prompt'").await;
    let words = editor.eval("vim.tbl_map(function(label) return label:match('%S+') end, T.offered)").await;
    assert_eq!(words, json!(["/doc", "/explain", "/fix", "/mine", "/refactor", "Chat:", "Broken:"]));
}

#[tokio::test]
async fn names_and_groups_complete_and_a_typed_action_takes_the_attached_lines() {
    let (sandbox, editor) = editing("").await;
    sandbox.configure_more("[tool_groups.looker]\ntools = ['read']\n");
    define(&sandbox, "team/review", "description: Reviews", "Review.");
    editor.keys(":Vantage /team<Tab>").await;
    editor.until("vim.fn.getcmdline() == 'Vantage /team/review'").await;
    editor.keys("<C-u>1Vantage<CR>").await;
    for (typed, offered) in [("/team/r", "/team/review"), ("<C-u>@{l", "@{looker}")] {
        editor.keys(typed).await;
        editor.until(&format!("vim.tbl_get(vim.fn.complete_info(), 'items', 1, 'word') == '{offered}'")).await;
    }
    sandbox.provider.script([Turn::text("local N = {}")]);
    editor.keys("<Esc>S/refactor rename<CR>").await;
    until_code(&editor, &CODE.replace("local M", "local N")).await;
    assert_eq!(editor.text(PROMPT).await, "");
    assert_eq!(editor.eval("require('vantage.chat').status().attached").await, json!([]));
}

#[tokio::test]
async fn a_capture_takes_the_innermost_definition_by_a_query_or_by_its_type() {
    let (sandbox, editor) = editing("").await;
    let captured = async |objects: &str, line: usize, column: usize| {
        let ctx = format!("{{ buf = vim.fn.bufnr(), cursor = {{ {line}, {column} }} }}");
        editor.eval(&format!("require('vantage.capture').treesitter({objects})({ctx}) or false")).await
    };
    editor.lua("vim.treesitter.query.set('lua', 'textobjects', '(do_statement) @block.outer')").await;
    assert_eq!(captured("'@block.outer'", 4, 0).await, json!([2, 6]));
    assert_eq!(captured("'@function.outer'", 1, 0).await, false);
    editor.edit(&sandbox.write("a.c", "struct p {\n  int x;\n};\nint f(struct p *q) {\n  return 0;\n}\n")).await;
    for (line, column, expected) in [(2, 0, [1, 3]), (4, 13, [4, 6])] {
        assert_eq!(captured("{ '@function.outer', '@class.outer' }", line, column).await, json!(expected));
    }
    editor.edit(&sandbox.write("a.txt", "text\n")).await;
    assert_eq!(captured("'@function.outer'", 1, 0).await, false);
}

#[tokio::test]
async fn the_status_names_the_files_that_loaded_and_those_that_did_not() {
    let (sandbox, editor) = editing("").await;
    define(&sandbox, "far", "model: local/far", "Go.");
    define(&sandbox, "bad", "range: 3", "Go.");
    editor.command("VantageStatus").await;
    for part in [".vantage/actions/far.md; some of it waits for :VantageTrust", "bad.md:2"] {
        editor.until_screen(part).await;
    }
}
