-- The blink.cmp source of skills.
local skills = require("vantage.integrations.skills")

local M = {}

---It loads nothing of blink.cmp, so it can be called while that is being configured.
---@return boolean ok
---@return table provider An entry for `sources.providers`.
function M.setup()
  return true, { name = "Vantage", module = "vantage.integrations.blink" }
end

---@return table source
function M.new()
  return {
    enabled = skills.is_available,
    get_trigger_characters = function()
      return { "/" }
    end,
    ---@param context { cursor: [integer, integer], line: string }
    ---@param callback fun(response: table)
    ---@return fun() cancel
    get_completions = function(_, context, callback)
      return skills.complete(context.cursor[1] - 1, context.line:sub(1, context.cursor[2]), function(items)
        callback({ items = items, is_incomplete_backward = false, is_incomplete_forward = false })
      end)
    end,
  }
end

return M
