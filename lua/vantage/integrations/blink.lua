-- The blink.cmp source for skills, files, `#` mentions and slash commands.
local candidates = require("vantage.chat.candidates")

local M = {}

candidates.has_plugin = true

---This function loads nothing from blink.cmp, so it can be called while blink.cmp is being configured.
---@return boolean ok
---@return table provider An entry for `sources.providers`.
function M.setup()
  return true, { name = "Vantage", module = "vantage.integrations.blink" }
end

---@return table source
function M.new()
  return {
    enabled = candidates.is_available,
    get_trigger_characters = function()
      return candidates.TRIGGERS
    end,
    ---@param context { cursor: [integer, integer], line: string }
    ---@param callback fun(response: table)
    ---@return fun() cancel
    get_completions = function(_, context, callback)
      return candidates.complete(context.cursor[1] - 1, context.line:sub(1, context.cursor[2]), function(items)
        -- The list is incomplete, because the daemon returns only the best files for the text so far.
        callback({ items = items, is_incomplete_backward = true, is_incomplete_forward = true })
      end)
    end,
  }
end

return M
