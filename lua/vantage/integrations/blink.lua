-- The blink.cmp source of skills, files, `#` words and commands.
local candidates = require("vantage.chat.candidates")

local M = {}

candidates.has_plugin = true

---It loads nothing of blink.cmp, so it can be called while that is being configured.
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
        -- The daemon gives only the best files for what is typed so far.
        callback({ items = items, is_incomplete_backward = true, is_incomplete_forward = true })
      end)
    end,
  }
end

return M
