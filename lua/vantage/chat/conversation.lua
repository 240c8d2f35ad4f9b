-- A chat's session: its title, model and open runs, and the requests that change it. `feed.lua` draws it.

local Feed = require("vantage.chat.feed")
local Reminders = require("vantage.chat.work.reminders")
local Stats = require("vantage.chat.stats")
local Summary = require("vantage.chat.summary")
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")
local runs = require("vantage.daemon.runs")

local CHANGES_STATS = { ["run.started"] = true, ["run.finished"] = true, ["session.updated"] = true }

---@alias vantage.ApprovalMode "ask"|"edits"|"auto"

---@class vantage.Conversation
---@field approval vantage.ApprovalMode
---@field root string? The workspace, once there is a session.
---@field title string
---@field model string? The model that was last chosen or used.
---@field stats vantage.StatsTracker
---@field reminders vantage.Reminders
---@field summary vantage.SummaryTracker
---@field approvals vantage.Approval[] The approvals that its runs wait for, oldest first.
---@field session string? Nil until the daemon accepts the first prompt.
---@field private on_change fun() Runs when the title, the stats, the summary, the approvals or `is_busy` may have changed.
---@field package open_runs table<string, true?>
---@field private backlog fun()[]? Work that waits for the current request to be answered. Nil if there is no such
---request.
---@field private may_be_unread boolean? Whether the board may show the conversation as unread.
---@field private feed vantage.Feed
---@field private work vantage.Progress?
local Conversation = {}
Conversation.__index = Conversation

---@param on_change fun()
---@param session? vantage.Session
---@return vantage.Conversation
function Conversation.new(on_change, session)
  local self = setmetatable({
    session = session and session.id,
    title = session and session.title or "",
    root = session and session.workspace,
    approval = session and session.approval or "ask",
    stats = Stats.new(on_change),
    summary = Summary.new(on_change),
    reminders = Reminders.new(on_change),
    approvals = {},
    on_change = on_change,
    open_runs = {},
  }, Conversation)
  self.feed = Feed.new({
    on_change = on_change,
    on_loaded = function(page)
      self:on_loaded(page)
    end,
    on_event = function(event)
      self:on_event(event)
    end,
    on_waiting = function(approval)
      self:set_approval(approval.id, approval)
    end,
    on_stop = function()
      self.open_runs = {}
      self.approvals = {}
      self.summary:clear()
    end,
  })
  return self
end

---@return boolean
function Conversation:is_busy()
  return self.backlog ~= nil or next(self.open_runs) ~= nil
end

---@return integer count How many prompts wait for the current run to end or to take its next step.
function Conversation:queued_count()
  return math.max(vim.tbl_count(self.open_runs) - 1, 0)
end

---@return boolean
function Conversation:is_visible()
  local document = self:document()
  return document ~= nil and vim.fn.bufwinid(document.buf) ~= -1
end

---Tells the daemon that the user has seen the last run, if the conversation is on the screen.
function Conversation:mark_read()
  if self.may_be_unread and self.session and self:is_visible() then
    self.may_be_unread = false
    client.request_passively({ method = "POST", path = "/v1/sessions/" .. self.session .. "/read" }, function() end)
  end
end

---Runs `work` after all earlier work has called `release`. The daemon handles requests concurrently, so requests that
---change the session are ordered here.
---@private
---@param work fun(release: fun())
function Conversation:enqueue(work)
  if self.backlog then
    return table.insert(self.backlog, function()
      self:enqueue(work)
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

---Creates the session before the first prompt, if it must store a chosen model or approval mode. Otherwise the first
---prompt creates it.
---@private
---@param place vantage.Place
---@param done fun(problem: vantage.Problem?)
function Conversation:prepare(place, done)
  if self.session or not self.model and self.approval == "ask" then
    return done(nil)
  end
  local body = vim.tbl_extend("error", place, { model = self.model, approval = self.approval })
  client.request({ method = "POST", path = "/v1/sessions", body = body }, function(problem, session)
    self.session = session and session.id
    self.root = session and session.workspace
    done(problem)
  end)
end

---@param run vantage.NewRun
---@param place vantage.Place Decides the workspace of a new chat.
---@param done fun(problem: vantage.Problem?, accepted: vantage.RunAccepted)
function Conversation:submit(run, place, done)
  self:enqueue(function(release)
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
  if self.feed:is_active() then
    return
  elseif is_first or not self.feed.transcript then
    self.open_runs[accepted.id] = true
    self.feed:follow(self.session, accepted.cursor)
  else
    self:redraw()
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
  self:enqueue(function(release)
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
---@param done? fun() Runs once the new branch is drawn.
function Conversation:move_head(place, done)
  self:enqueue(function(release)
    local request = { method = "POST", path = "/v1/sessions/" .. self.session .. "/head", body = place }
    client.request_once(request, function(problem)
      notify.if_problem(problem)
      if not problem then
        self:redraw(done)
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

---@param problem vantage.Problem? Nil removes the problem that is shown.
function Conversation:show_problem(problem)
  self.feed:show_problem(problem)
end

---@return vantage.Progress
function Conversation:progress()
  self.work = self.work
    or require("vantage.chat.work.progress").new(function(key, part)
      if self.feed.transcript then
        self.feed.transcript:set_temporary(key, part)
      end
    end)
  return self.work
end

---@return vantage.Transcript?
function Conversation:transcript()
  return self.feed.transcript
end

---@return vantage.Document?
function Conversation:document()
  return self.feed.transcript and self.feed.transcript.document
end

---Draws the conversation in a buffer, from its latest entries on.
---@param buf integer
---@param after_load? fun()
function Conversation:attach(buf, after_load)
  self:detach()
  self.feed:attach(buf, self.session, after_load)
end

---Stops drawing. Runs continue, and are followed until they end so that the user can be told.
function Conversation:detach()
  self.feed:detach(self:is_busy())
end

---Draws the conversation again, if it has a transcript.
---@private
---@param after_load? fun()
function Conversation:redraw(after_load)
  local document = self:document()
  if document then
    self:attach(document.buf, after_load)
  end
end

---@package
---@param page vantage.EntryPage
function Conversation:on_loaded(page)
  self.may_be_unread = true
  self:mark_read()
  self.stats:refresh(self.session, true)
  self:progress():load(self.session)
  self.reminders:load(self.session)
  for _, run in ipairs(page.runs) do
    self.open_runs[run.id] = true
  end
  if #page.runs == 0 then
    self.summary:load(self.session)
  end
end

---Removes the approval with this id, or all approvals of the run with this id. Then adds `approval`, if there is one.
---@package
---@param id string
---@param approval vantage.Approval?
function Conversation:set_approval(id, approval)
  self.approvals = vim.tbl_filter(function(other)
    return other.id ~= id and other.run ~= id
  end, self.approvals)
  table.insert(self.approvals, approval)
  self.on_change()
end

---@private
---@param event vantage.Event An event whose type starts with `run.`.
function Conversation:on_run_event(event)
  local run = event.run --[[@as string]]
  local has_ended = event.type == "run.finished"
  self.open_runs[run] = not has_ended or nil
  self.model = event.model or self.model
  if not has_ended then
    self.summary:clear()
  elseif self.feed.transcript then
    self.summary:on_run_end(self.session, event.totals, next(self.open_runs) == nil)
  end
  if not self.feed.transcript and not self:is_busy() then
    self.feed:stop()
  end
  if has_ended then
    self.may_be_unread = true
    self:mark_read()
    self:set_approval(run, nil)
  else
    self.on_change()
  end
end

---@package
---@param event vantage.Event
function Conversation:on_event(event)
  require("vantage.chat.events").event(self, event)
  self.reminders:on_event(self.session, event)
  if CHANGES_STATS[event.type] or event.type == "entry.added" and event.entry.kind == "assistant" then
    self.stats:refresh(self.session, event.type == "run.finished" or event.type == "session.updated")
  end
  if event.type == "head.moved" then
    self:redraw()
  elseif event.type == "todos.updated" or event.type == "task.updated" then
    self:progress():on_event(event)
  elseif event.type == "session.titled" then
    self.title = event.title
    self.on_change()
  elseif event.type == "session.deleted" then
    self.feed:stop()
    self.session, self.title, self.stats = nil, "", Stats.new(self.on_change)
    self:redraw()
    self.on_change()
  elseif event.type == "session.updated" and not self.backlog then
    self.approval = event.approval
    self.on_change()
  elseif event.type == "approval.requested" then
    self:set_approval(event.id, event --[[@as vantage.Approval]])
  elseif event.type == "approval.answered" then
    self:set_approval(event.id, nil)
  elseif event.run and vim.startswith(event.type, "run.") then
    self:on_run_event(event)
  end
end

return Conversation
