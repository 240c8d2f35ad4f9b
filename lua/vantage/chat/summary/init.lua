-- Fetches the summary of a conversation's last run from the daemon, and fetches it again when hunks change.
local client = require("vantage.daemon.client")

---A review of many hunks changes them in quick succession.
local DEBOUNCE_MS = 100

---@class vantage.SummaryTracker
---@field latest vantage.RunSummary? Nil while a run is active, and after a run that only answered.
---@field private session string?
---@field private on_change fun()
---@field private stop_request fun()?
---@field private listener integer? The id of an autocommand.
---@field private may_have_news boolean Whether a tool has run since the last summary, or hunks were pending in it.
local Tracker = {}
Tracker.__index = Tracker

---@param on_change fun()
---@return vantage.SummaryTracker
function Tracker.new(on_change)
  return setmetatable({ on_change = on_change, may_have_news = false }, Tracker)
end

function Tracker:clear()
  if self.stop_request then
    self.stop_request()
  end
  if self.listener then
    vim.api.nvim_del_autocmd(self.listener)
  end
  self.latest = nil
  self.stop_request = nil
  self.listener = nil
end

---@param session string
---@param totals vantage.RunTotals?
---@param is_last boolean Whether no other run is open.
function Tracker:on_run_end(session, totals, is_last)
  self.may_have_news = self.may_have_news or not totals or totals.calls > 0
  if is_last and self.may_have_news then
    self:load(session)
  end
end

---@param session string
function Tracker:load(session)
  self:clear()
  self.session = session
  self.listener = vim.api.nvim_create_autocmd("User", {
    pattern = "VantageChanges",
    callback = function()
      self:fetch_soon()
    end,
  })
  self:fetch()
end

---@package
function Tracker:fetch_soon()
  if self.stop_request then
    self.stop_request()
  end
  local timer = vim.fn.timer_start(DEBOUNCE_MS, function()
    self:fetch()
  end)
  self.stop_request = function()
    vim.fn.timer_stop(timer)
  end
end

---A failure is not shown. It is usual for a conversation whose runs have all been undone.
---@package
function Tracker:fetch()
  local request = { method = "GET", path = "/v1/sessions/" .. self.session .. "/run-summary" }
  self.stop_request = client.request_passively(request, function(problem, summary)
    self.may_have_news = not problem and #summary.pending > 0
    local has_worked = not problem and (summary.changes.file_count > 0 or summary.totals and summary.totals.calls > 0)
    self.latest = (has_worked or self.may_have_news) and summary or nil
    self.on_change()
  end)
end

return Tracker
