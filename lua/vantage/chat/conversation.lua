-- One session as the chat knows it: sends its prompts, and feeds a transcript while it has one.
local Stats = require("vantage.chat.stats")
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")
local runs = require("vantage.daemon.runs")

local PAGE_ENTRIES = 40
---Older entries load when the view comes this near to the top.
local NEAR_TOP_LINES = 10
local CHANGES_STATS = { ["run.started"] = true, ["run.finished"] = true, ["session.updated"] = true }

---@class vantage.Conversation
---@field title string
---@field model string? The one last chosen or run.
---@field stats vantage.StatsWatch
---@field session string? A new chat has none until its first prompt is accepted.
---@field private on_change fun() Title, stats or `is_busy` may have changed.
---@field private open_runs table<string, true?>
---@field private backlog fun()[]? What waits for the answer to a request, so that the order holds.
---@field private transcript vantage.Transcript?
---@field private older string? The cursor of the page above the transcript.
---@field private stop_stream fun()?
---@field private stop_loading fun()?
local Conversation = {}
Conversation.__index = Conversation

---@param on_change fun()
---@param session? vantage.Session
---@return vantage.Conversation
function Conversation.new(on_change, session)
  return setmetatable({
    session = session and session.id,
    title = session and session.title or "",
    stats = Stats.new(on_change),
    on_change = on_change,
    open_runs = {},
  }, Conversation)
end

---@return boolean
function Conversation:is_busy()
  return self.backlog ~= nil or next(self.open_runs) ~= nil
end

---The daemon serves requests side by side, so each one that changes the session waits for the one before.
---@private
---@param work fun(release: fun())
function Conversation:in_turn(work)
  if self.backlog then
    return table.insert(self.backlog, function()
      self:in_turn(work)
    end)
  end
  local backlog = {}
  self.backlog = backlog
  work(function()
    self.backlog = nil
    for _, resume in ipairs(backlog) do
      resume()
    end
    self.on_change()
  end)
end

---A new chat gets its session with its first prompt, unless it has a model that the session must keep.
---@private
---@param place vantage.Place
---@param done fun(problem: vantage.Problem?)
function Conversation:prepare(place, done)
  if self.session or not self.model then
    return done(nil)
  end
  local body = vim.tbl_extend("error", place, { model = self.model })
  client.request({ method = "POST", path = "/v1/sessions", body = body }, function(problem, session)
    self.session = session and session.id
    done(problem)
  end)
end

---@param run vantage.NewRun
---@param place vantage.Place Decides the workspace of a new chat.
---@param on_refused fun(problem: vantage.Problem)
function Conversation:submit(run, place, on_refused)
  self:in_turn(function(release)
    ---@param problem vantage.Problem?
    ---@param accepted vantage.RunAccepted?
    local function settle(problem, accepted)
      if problem then
        on_refused(problem)
      else
        self:begin(accepted --[[@as vantage.RunAccepted]], run.prompt)
      end
      release()
    end
    self:prepare(place, function(problem)
      if problem then
        return settle(problem)
      end
      runs.submit(self.session or place, run, settle)
    end)
    self:show_problem(nil)
  end)
end

---@private
---@param accepted vantage.RunAccepted
---@param prompt string
function Conversation:begin(accepted, prompt)
  self.title = self.title ~= "" and self.title or prompt:sub(1, 400)
  if not self.session then
    self.session = accepted.session
    self:follow(accepted.cursor)
  elseif not self.stop_stream and not self.stop_loading and self.transcript then
    self:attach(self.transcript.document.buf)
  end
end

---@param name string
function Conversation:use_model(name)
  self:in_turn(function(release)
    self.model = name
    if not self.session then
      return release()
    end
    local request = { method = "PATCH", path = "/v1/sessions/" .. self.session, body = { model = name } }
    client.request(request, function(problem)
      notify.if_problem(problem)
      release()
    end)
  end)
end

---@param done vantage.OnCancelled
function Conversation:cancel(done)
  if self.backlog then
    table.insert(self.backlog, function()
      self:cancel(done)
    end)
  elseif self.session then
    runs.cancel(self.session, nil, done)
  else
    done(nil, { runs = {} })
  end
end

---@param problem vantage.Problem? Nil takes the last one away.
function Conversation:show_problem(problem)
  if self.transcript then
    self.transcript:trail("problem", problem and require("vantage.ui.stream.parts").notice("error", problem.detail))
  end
end

---@return vantage.Document?
function Conversation:document()
  return self.transcript and self.transcript.document
end

---Draws the conversation in a buffer, from its latest entries on.
---@param buf integer
function Conversation:attach(buf)
  self:detach()
  self.transcript = require("vantage.ui.stream.transcript").new(buf, {
    on_scroll = function(top)
      if top <= NEAR_TOP_LINES and self.older and not self.stop_loading then
        self:load(self.older)
      end
    end,
  })
  if self.session then
    self:load(nil)
  end
end

---Stops drawing. Runs go on.
function Conversation:detach()
  for _, stop in pairs({ stream = self.stop_stream, loading = self.stop_loading }) do
    stop()
  end
  if self.transcript then
    self.transcript.document:close()
  end
  self.transcript, self.older, self.stop_stream, self.stop_loading, self.open_runs = nil, nil, nil, nil, {}
end

---@private
---@param before string? Without it, the latest page, and then all that follows.
function Conversation:load(before)
  local path = "/v1/sessions/" .. self.session .. "/entries"
  local request = { method = "GET", path = path, query = { limit = PAGE_ENTRIES, before = before } }
  ---@param page vantage.EntryPage
  self.stop_loading = client.request(request, function(problem, page)
    self.stop_loading, self.older = nil, page and page.next
    if problem then
      return self:show_problem(problem)
    end
    self.transcript:prepend(page.items)
    if before then
      return
    end
    self.stats:refresh(self.session, true)
    for _, run in ipairs(page.runs) do
      self.open_runs[run.id] = true
      if not run.started then
        self.transcript:trail(run.id, require("vantage.ui.stream.parts").unsent("Queued", run.prompt))
      end
    end
    if #page.runs == 0 then
      self:follow(page.cursor)
    else
      self:follow_with_approvals(page.cursor)
    end
    self.on_change()
  end)
end

---An approval that was asked for before `cursor` is in no entry and in no event that follows.
---@private
---@param cursor string
function Conversation:follow_with_approvals(cursor)
  self.stop_loading = client.request({ method = "GET", path = "/v1/approvals" }, function(problem, approvals)
    self.stop_loading = nil
    for _, approval in ipairs(not problem and approvals.items or {}) do
      if approval.session == self.session then
        self.transcript:apply(vim.tbl_extend("error", approval, { type = "approval.requested" }))
      end
    end
    self:follow(cursor)
  end)
end

---@private
---@param cursor string
function Conversation:follow(cursor)
  local transcript = self.transcript
  if not transcript then
    return
  end
  self.stop_stream = runs.follow(self.session, cursor, function(event)
    if event.type == "head.moved" then
      return self:attach(transcript.document.buf)
    end
    transcript:apply(event)
    if CHANGES_STATS[event.type] or event.type == "entry.added" and event.entry.kind == "assistant" then
      self.stats:refresh(self.session, event.type == "run.finished" or event.type == "session.updated")
    end
    if event.run and vim.startswith(event.type, "run.") then
      self.open_runs[event.run] = event.type ~= "run.finished" or nil
      self.model = event.model or self.model
      self.on_change()
    end
  end, function(problem)
    self.stop_stream, self.open_runs = nil, {}
    self:show_problem(problem)
    self.on_change()
  end)
end

return Conversation
