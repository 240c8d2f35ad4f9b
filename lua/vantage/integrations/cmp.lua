-- The nvim-cmp source `vantage_skills`.
local candidates = require("vantage.chat.candidates")

local M = {}

candidates.has_plugin = true

local registered ---@type integer?

local source = {
  is_available = candidates.is_available,
  get_trigger_characters = function()
    return candidates.TRIGGERS
  end,
  get_keyword_pattern = function()
    return [[\%(@\S*\|[#/][[:alnum:]_.:-]*\)]]
  end,
  get_position_encoding_kind = function()
    return "utf-8"
  end,
}

---@param params { context: { cursor: { line: integer }, cursor_before_line: string } }
---@param callback fun(list: lsp.CompletionList)
function source.complete(_, params, callback)
  candidates.complete(params.context.cursor.line, params.context.cursor_before_line, function(items)
    -- The list is incomplete, because the daemon returns only the best files for the text so far.
    callback({ items = items, isIncomplete = true })
  end)
end

---Registers the source. It still has to be listed in nvim-cmp's `sources`.
---@return boolean ok
---@return string? why_not
function M.setup()
  local found, cmp = pcall(require, "cmp")
  if not found then
    return false, "nvim-cmp is not installed"
  end
  registered = registered or cmp.register_source("vantage_skills", source)
  return true
end

return M
