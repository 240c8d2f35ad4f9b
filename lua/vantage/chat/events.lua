-- Fires the `User` events of a chat, and notifies the user of a run that ends or waits while its chat is hidden.
local chunks = require("vantage.ui.chunks")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")

local M = {}

local PATTERNS = {
  ["run.started"] = "VantageRunStarted",
  ["run.finished"] = "VantageRunFinished",
  ["tool.started"] = "VantageToolStarted",
  ["approval.requested"] = "VantageApprovalRequested",
  ["approval.answered"] = "VantageApprovalAnswered",
}
local ENDINGS = { completed = "Done", failed = "Failed", interrupted = "Interrupted" }

---Fires an event on a later turn of the main loop, so that a listener that fails or waits does not block the stream.
---@param pattern string
---@param session string
---@param data table
local function fire(pattern, session, data)
  vim.schedule(function()
    local all = vim.tbl_extend("force", data, { session = session })
    vim.api.nvim_exec_autocmds("User", { pattern = pattern, modeline = false, data = all })
  end)
end

---@param event vantage.Event
---@return string? news What to tell a user who cannot see the chat.
local function news_of(event)
  if event.type == "run.finished" then
    return ENDINGS[event.status]
  elseif event.type == "approval.requested" then
    return "Waiting for you"
  end
end

---@param conversation vantage.Conversation
---@param event vantage.Event
function M.event(conversation, event)
  local session = assert(conversation.session, "only a session has events")
  local entry = event.type == "entry.added" and event.entry or {}
  local has_ended = event.type == "run.finished"
  if has_ended and event.error then
    fire("VantageRunError", session, event)
  end
  if PATTERNS[event.type] then
    fire(PATTERNS[event.type], session, event)
  elseif entry.kind == "tool" then
    fire("VantageToolFinished", session, entry)
  elseif entry.usage then
    fire("VantageUsage", session, { run = entry.run, model = entry.model, usage = entry.usage, cost = entry.cost })
  end
  local news = news_of(event)
  if news and config.ui.chat.notify and not conversation:is_visible() then
    -- A longer message would stop the user at a hit-enter prompt.
    notify.info(chunks.line(news .. ": " .. conversation.title, math.max(vim.v.echospace - 10, 10)))
  end
end

return M
