//! Neovim's own language client, without the plugin.

use super::reviewed;
use crate::daemon::explain::CART;
use crate::daemon::review::read;
use crate::support::Output;

const SCRIPT: &str = r#"
local function wait_for(what, condition)
  assert(vim.wait(30000, condition, 5), what .. ": " .. vim.inspect(vim.diagnostic.get(0)))
end
local function has(line, text)
  return function()
    return vim.iter(vim.diagnostic.get(0, { lnum = line - 1 })):any(function(it)
      return vim.startswith(it.message, text)
    end)
  end
end
local function choose(title)
  vim.lsp.buf.code_action({ apply = true, filter = function(action) return vim.startswith(action.title, title) end })
end

vim.cmd.edit("cart.lua")
vim.lsp.start({ name = "vantage", cmd = { "vantage", "lsp" }, root_dir = vim.fn.getcwd() })
wait_for("the finding", has(4, "Wrong sign"))
-- The user adds a line to the unedited buffer just as the edit arrives.
local apply_edit = vim.lsp.handlers["workspace/applyEdit"]
vim.lsp.handlers["workspace/applyEdit"] = function(...)
  vim.lsp.handlers["workspace/applyEdit"] = apply_edit
  vim.api.nvim_buf_set_lines(0, 0, 0, true, { "-- 😀" })
  return apply_edit(...)
end
vim.api.nvim_win_set_cursor(0, { 4, 0 })
choose("Fix: Wrong sign")
wait_for("the hunk", has(5, "Pending hunk"))
vim.api.nvim_win_set_cursor(0, { 5, 0 })
choose("Accept hunk")
wait_for("the hunk to go", function() return not has(5, "Pending hunk")() end)
vim.cmd("silent write")
assert(not package.loaded.vantage)
"#;

#[tokio::test]
async fn neovims_own_client_applies_a_fix_to_the_right_line_while_the_user_types() {
    let sandbox = reviewed().await;
    let script = sandbox.home.join("script.lua");
    std::fs::write(&script, SCRIPT).unwrap();
    let mut nvim = sandbox.command(std::env::var_os("NVIM_BIN").unwrap_or("nvim".into()));
    let output = Output::of(nvim.args(["--clean", "-n", "-l"]).arg(script)).await;
    assert_eq!(output.code, Some(0), "{output:?}");
    assert_eq!(read(&sandbox, "cart.lua"), format!("-- 😀\n{CART}"));
}
