-- Reviews or accepts the hunks that a conversation has left pending.
local notify = require("vantage.ui.notify")
local window = require("vantage.ui.window")

local M = {}

---Lists the hunks in the quickfix window. The chat closes if it would leave no room for the code.
---@param chat vantage.Chat
function M.list(chat)
  local root = chat:root()
  if chat:covers_code() or window.is_screen_short() then
    chat:panel():hide()
  end
  -- The quickfix window opens its entries in the previous window.
  vim.fn.win_gotoid(require("vantage.editor.jump").code_windows()[1] or 0)
  require("vantage.changes.quickfix").fill({ place = { workspace = root, cwd = root } })
end

---Accepts exactly the hunks that the summary counts.
---@param chat vantage.Chat
function M.accept_all(chat)
  local summary = chat.conversation.summary.latest
  if chat.conversation:is_busy() then
    return notify.info("The run has not ended yet.")
  elseif not summary or #summary.pending == 0 then
    return notify.info("This conversation has no pending hunk.")
  end
  require("vantage.changes.resolve").send("accept", summary.pending)
end

return M
