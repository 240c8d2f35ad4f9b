-- `:VantageCompact` and `:VantageClear`.
local notify = require("vantage.ui.notify")

local M = {}

---@param shrink "summary"|"tools"|"all"
---@param keep string
function M.make(shrink, keep)
  local chat = require("vantage.chat").current()
  if not chat.conversation.session and not chat.conversation:is_busy() then
    return notify.info("This conversation is empty.")
  end
  local run = { command = "compact", prompt = keep, args = { shrink = shrink } }
  chat.conversation:submit(run, require("vantage.editor.scope").place(), notify.if_problem)
  chat:show():follow()
end

return M
