-- One session as the chat knows it: sends its prompts, and feeds a transcript while it has one.
local Stats = require("vantage.chat.stats")
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")
local runs = require("vantage.daemon.runs")

local PAGE_ENTRIES = 40
---Older entries load when the view comes this near to the top.
local NEAR_TOP_LINES = 10
local CHANGES_STATS = { ["run.started"] = true, ["run.finished"] = true, ["session.updated"] = true }
local ONLY_DRAWN = { ["text.delta"] = true, ["reasoning.delta"] = true, ["tool.output"] = true }

---Those that have no transcript, and are followed only until their runs end.
local unseen = {} ---@type table<string, vantage.Conversation?>

---@alias vantage.ApprovalMode "ask"|"edits"|"auto"

---@class vantage.Conversation
---@field approval vantage.ApprovalMode
---@field root string? The workspace, once there is a session.
---@field title string
---@field model string? The one last chosen or run.
---@field stats vantage.StatsWatch
---@field session string? A new chat has none until its first prompt is accepted.
---@field private on_change fun() Title, stats or `is_busy` may have changed.
---@field private open_runs table<string, true?>
---@field private backlog fun()[]? What waits for the answer to a request, so that the order holds.
---@field private transcript vantage.Transcript?
---@field private work vantage.Board?
---@field private older string? The cursor of the page above the transcript.
---@field private after_load fun()?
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
    root = session and session.workspace,
    approval = session and session.approval or "ask",
    stats = Stats.new(on_change),
    on_change = on_change,
    open_runs = {},
  }, Conversation)
end

---@return boolean
function Conversation:is_busy()
  return self.backlog ~= nil or next(self.open_runs) ~= nil
end

---@return boolean
function Conversation:is_visible()
  return self.transcript ~= nil and vim.fn.bufwinid(self.transcript.document.buf) ~= -1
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

---A new chat gets its session with its first prompt, unless it has a model or a mode that the session must keep.
---@private
---@param place vantage.Place
---@param done fun(problem: vantage.Problem?)
function Conversation:prepare(place, done)
  if self.session or not self.model and self.approval == "ask" then
    return done(nil)
  end
  local body = vim.tbl_extend("error", place, { model = self.model, approval = self.approval })
  client.request({ method = "POST", path = "/v1/sessions", body = body }, function(problem, session)
    self.session, self.root = session and session.id, session and session.workspace
    done(problem)
  end)
end

---@param run vantage.NewRun
---@param place vantage.Place Decides the workspace of a new chat.
---@param done fun(problem: vantage.Problem?, accepted: vantage.RunAccepted)
function Conversation:submit(run, place, done)
  self:in_turn(function(release)
    local is_first = not self.session
    ---@param problem vantage.Problem?
    ---@param accepted vantage.RunAccepted?
    local function settle(problem, accepted)
      ---@cast accepted vantage.RunAccepted
      if not problem then
        self:begin(accepted, run.prompt, is_first)
      end
      done(problem, accepted)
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
---@param is_first boolean
function Conversation:begin(accepted, prompt, is_first)
  self.title = self.title ~= "" and self.title or prompt:sub(1, 400)
  self.session, self.root = accepted.session, self.root or require("vantage.editor.scope").root()
  if self.stop_stream or self.stop_loading then
    return
  elseif is_first or not self.transcript then
    self.open_runs[accepted.id] = true
    self:follow(accepted.cursor)
  else
    self:attach(self.transcript.document.buf)
  end
end

---@param name string
function Conversation:use_model(name)
  self.model = name
  self:update({ model = name })
end

---@param mode vantage.ApprovalMode
function Conversation:use_approval(mode)
  local before = self.approval
  self.approval = mode
  self:update({ approval = mode }, function()
    self.approval = before
  end)
end

---@private
---@param body table
---@param on_refused? fun()
function Conversation:update(body, on_refused)
  self:in_turn(function(release)
    if not self.session then
      return release()
    end
    local request = { method = "PATCH", path = "/v1/sessions/" .. self.session, body = body }
    client.request(request, function(problem)
      notify.if_problem(problem)
      if problem and on_refused then
        on_refused()
      end
      release()
    end)
  end)
end

---@param place { before: string }|{ to: string }
---@param done? fun() Runs once that branch is drawn.
function Conversation:move_head(place, done)
  self:in_turn(function(release)
    local request = { method = "POST", path = "/v1/sessions/" .. self.session .. "/head", body = place }
    client.request_once(request, function(problem)
      notify.if_problem(problem)
      if not problem and self.transcript then
        self:attach(self.transcript.document.buf)
        self.after_load = done
      end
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

---@return vantage.Board
function Conversation:board()
  self.work = self.work
    or require("vantage.work.board").new(function(key, part)
      if self.transcript then
        self.transcript:trail(key, part)
      end
    end)
  return self.work
end

---@return vantage.Document?
function Conversation:document()
  return self.transcript and self.transcript.document
end

---Draws the conversation in a buffer, from its latest entries on.
---@param buf integer
function Conversation:attach(buf)
  self:detach()
  if unseen[self.session] then
    unseen[self.session]:stop()
  end
  self.transcript = require("vantage.ui.stream.transcript").new(buf, {
    details = true,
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

---Stops drawing. Runs go on, and are followed until they end, so that the user hears of it.
function Conversation:detach()
  if self.transcript then
    self.transcript.document:close()
  end
  self.transcript, self.older, self.after_load = nil, nil, nil
  if self.stop_stream and not self.stop_loading and self:is_busy() then
    unseen[self.session] = self
  else
    self:stop()
  end
end

---@package
function Conversation:stop()
  for _, stop in pairs({ stream = self.stop_stream, loading = self.stop_loading }) do
    stop()
  end
  self.stop_stream, self.stop_loading, self.open_runs = nil, nil, {}
  if unseen[self.session] == self then
    unseen[self.session] = nil
  end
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
    self:board():load(self.session)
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
  local after_load = self.after_load
  self.after_load = nil
  unseen[self.session] = not self.transcript and self or nil
  self.stop_stream = runs.follow(self.session, cursor, function(event)
    if self.transcript then
      self.transcript:apply(event)
    end
    if not ONLY_DRAWN[event.type] then
      self:note(event)
    end
  end, function(problem)
    self:stop()
    self:show_problem(problem)
    self.on_change()
  end)
  if after_load then
    after_load()
  end
end

---@private
---@param event vantage.Event
function Conversation:note(event)
  require("vantage.chat.announce").event(self, event)
  if CHANGES_STATS[event.type] or event.type == "entry.added" and event.entry.kind == "assistant" then
    self.stats:refresh(self.session, event.type == "run.finished" or event.type == "session.updated")
  end
  if event.type == "head.moved" and self.transcript then
    self:attach(self.transcript.document.buf)
  elseif event.type == "todos.updated" or event.type == "task.updated" then
    self:board():note(event)
  elseif event.type == "session.titled" then
    self.title = event.title
    self.on_change()
  elseif event.type == "session.deleted" then
    self:stop()
    self.session, self.title, self.stats = nil, "", Stats.new(self.on_change)
    if self.transcript then
      self:attach(self.transcript.document.buf)
    end
    self.on_change()
  elseif event.type == "session.updated" and not self.backlog then
    self.approval = event.approval
    self.on_change()
  elseif event.run and vim.startswith(event.type, "run.") then
    self.open_runs[event.run] = event.type ~= "run.finished" or nil
    self.model = event.model or self.model
    if not self.transcript and not self:is_busy() then
      self:stop()
    end
    self.on_change()
  end
end

return Conversation
