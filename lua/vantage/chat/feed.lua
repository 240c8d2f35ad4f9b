-- Loads a session's stored entries, follows its events, and draws both in a transcript if there is one.

local client = require("vantage.daemon.client")
local runs = require("vantage.daemon.runs")

local PAGE_ENTRIES = 40
---Older entries load when the view comes this near to the top.
local NEAR_TOP_LINES = 10
---These events change only the transcript, so `on_event` does not get them.
local ONLY_DRAWN = {
  ["text.delta"] = true,
  ["reasoning.delta"] = true,
  ["tool.preparing"] = true,
  ["tool.output"] = true,
  ["hook.running"] = true,
}

---The feeds that have no transcript, by session. Each is followed only until its runs end.
local background = {} ---@type table<string, vantage.Feed?>

---@class vantage.FeedHandlers
---@field on_loaded fun(page: vantage.EntryPage) The latest page of entries has been drawn.
---@field on_event fun(event: vantage.Event)
---@field on_waiting fun(approval: vantage.Approval) The approval was waiting already when the entries were loaded.
---@field on_stop fun() No more events will come, until the feed is attached or followed again.
---@field on_change fun() Loading has ended, or the stream of events has failed.

---@class vantage.Feed
---@field transcript vantage.Transcript?
---@field private handlers vantage.FeedHandlers
---@field private session string?
---@field private older string? The cursor of the page above the transcript.
---@field private after_load fun()?
---@field private stop_stream fun()?
---@field private stop_loading fun()?
local Feed = {}
Feed.__index = Feed

---@param handlers vantage.FeedHandlers
---@return vantage.Feed
function Feed.new(handlers)
  return setmetatable({ handlers = handlers }, Feed)
end

---@return boolean is_active Whether it is loading entries or following events.
function Feed:is_active()
  return self.stop_stream ~= nil or self.stop_loading ~= nil
end

---Draws a session in a buffer, starting with its latest entries. The feed must be detached.
---@param buf integer
---@param session string? Nil for a chat that has no session yet.
---@param after_load fun()? Runs once the latest entries are drawn.
function Feed:attach(buf, session, after_load)
  if background[session] then
    background[session]:stop()
  end
  self.session = session
  self.after_load = after_load
  vim.b[buf].vantage_session = session
  self.transcript = require("vantage.ui.stream.transcript").new(buf, {
    details = true,
    on_scroll = function(top)
      if top <= NEAR_TOP_LINES and self.older and not self.stop_loading then
        self:load(self.older)
      end
    end,
  })
  if session then
    self:load(nil)
  end
end

---Stops drawing.
---@param keep_following boolean Whether events still go to `on_event`, so that the user hears when a run ends.
function Feed:detach(keep_following)
  if self.transcript then
    self.transcript.document:close()
  end
  self.transcript = nil
  self.older = nil
  self.after_load = nil
  if keep_following and self.stop_stream and not self.stop_loading then
    background[self.session] = self
  else
    self:stop()
  end
end

function Feed:stop()
  if self.stop_stream then
    self.stop_stream()
  end
  if self.stop_loading then
    self.stop_loading()
  end
  self.stop_stream = nil
  self.stop_loading = nil
  if background[self.session] == self then
    background[self.session] = nil
  end
  self.handlers.on_stop()
end

---Shows a problem below the transcript.
---@param problem vantage.Problem? Nil removes the problem that is shown.
function Feed:show_problem(problem)
  if self.transcript then
    self.transcript:set_temporary(
      "problem",
      problem and require("vantage.ui.stream.parts").notice("error", problem.detail)
    )
  end
end

---Follows the session's events after `cursor`.
---@param session string
---@param cursor string
function Feed:follow(session, cursor)
  local after_load = self.after_load
  self.after_load = nil
  self.session = session
  background[session] = not self.transcript and self or nil
  if self.transcript then
    vim.b[self.transcript.document.buf].vantage_session = session
  end
  self.stop_stream = runs.follow(session, cursor, function(event)
    if self.transcript then
      self.transcript:apply(event)
    end
    if not ONLY_DRAWN[event.type] then
      self.handlers.on_event(event)
    end
  end, function(problem)
    self:stop()
    self:show_problem(problem)
    self.handlers.on_change()
  end)
  if after_load then
    after_load()
  end
end

---@private
---@param before string? The cursor of an older page. Nil loads the latest page, and then follows the events.
function Feed:load(before)
  local path = "/v1/sessions/" .. self.session .. "/entries"
  local request = { method = "GET", path = path, query = { limit = PAGE_ENTRIES, before = before } }
  ---@param page vantage.EntryPage
  self.stop_loading = client.request(request, function(problem, page)
    self.stop_loading = nil
    self.older = page and page.next
    if problem then
      return self:show_problem(problem)
    end
    self.transcript:prepend(page.items)
    if before then
      return
    end
    self.handlers.on_loaded(page)
    for _, run in ipairs(page.runs) do
      if not run.started then
        self.transcript:set_temporary(run.id, require("vantage.ui.stream.parts").queued(run))
      end
    end
    if #page.runs == 0 then
      self:follow(self.session, page.cursor)
    else
      self:follow_with_approvals(page.cursor)
    end
    self.handlers.on_change()
  end)
end

---Reports the approvals that wait, and then follows the events. An approval from before `cursor` is in neither the entries
---nor the later events.
---@private
---@param cursor string
function Feed:follow_with_approvals(cursor)
  self.stop_loading = client.request({ method = "GET", path = "/v1/approvals" }, function(problem, approvals)
    self.stop_loading = nil
    for _, approval in ipairs(not problem and approvals.items or {}) do
      if approval.session == self.session then
        self.handlers.on_waiting(approval)
      end
    end
    self:follow(self.session, cursor)
  end)
end

return Feed
