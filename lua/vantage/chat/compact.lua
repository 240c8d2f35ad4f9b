-- `:VantageCompact` and `:VantageClear`: shorten the history that the model gets.
local notify = require("vantage.ui.notify")

local M = {}

---@param shrink "summary"|"tools"|"all"
---@param keep string
local function shrink_history(shrink, keep)
  local chat = require("vantage.chat").current()
  if not chat.conversation.session and not chat.conversation:is_busy() then
    return notify.info("This conversation is empty.")
  end
  local run = { command = "compact", prompt = keep, args = { shrink = shrink } }
  chat.conversation:submit(run, require("vantage.editor.scope").place(), notify.if_problem)
  chat:show():follow()
end

---Replaces the history that the model gets with a summary.
---@param opts vantage.Args `args` says what the summary must keep.
function M.compact(opts)
  shrink_history("summary", opts.args)
end

---Removes tool results from the history that the model gets. With `bang`, removes everything.
---@param opts vantage.Args
function M.clear(opts)
  shrink_history(opts.bang and "all" or "tools", "")
end

return M
