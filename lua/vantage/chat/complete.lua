-- Completes the `/name` of `:Vantage`. It uses the daemon's last answer, and never waits for a new one.
local catalog = require("vantage.actions.catalog")
local scope = require("vantage.editor.scope")

local M = {}

local known = {} ---@type table<string, vantage.Completion[]?> By workspace.

---@param lead string
---@param line string
---@param position integer
---@return string[]
function M.name(lead, line, position)
  if not line:sub(1, position):match("^.-Vantage%a*!?%s+/%S*$") and not line:match("^.-Vantage%a*!?%s+$") then
    return {}
  end
  local root = scope.root()
  local is_new = not known[root]
  catalog.words(require("vantage.chat").current(), function(words)
    known[root] = words.commands
    if is_new and vim.fn.getcmdtype() == ":" and vim.fn.getcmdline() == line then
      vim.api.nvim_feedkeys(vim.fn.nr2char(vim.o.wildchar), "t", false)
    end
  end)
  if is_new then
    return {}
  end
  local names = vim.tbl_map(function(word)
    return "/" .. word.name
  end, known[root])
  for name in vim.spairs(line:find("Vantage!") and {} or require("vantage.chat.slash").commands) do
    names[#names + 1] = not vim.list_contains(names, "/" .. name) and "/" .. name or nil
  end
  return vim.tbl_filter(function(name)
    return vim.startswith(name:lower(), lead:lower())
  end, names)
end

return M
