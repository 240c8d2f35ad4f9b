-- Starts, follows and cancels runs.
local client = require("vantage.daemon.client")
local config = require("vantage.config")

local M = {}

---@alias vantage.OnCancelled fun(problem: vantage.Problem?, cancelled: { runs: string[] }?)

---The sessions in which this editor has started a run.
---@type table<string, true>
M.sessions = {}

---@class vantage.EditingRun
---@field session string
---@field run? string Nil for a run that another client started.
---@field is_shared? boolean Other commands and other editors add their runs to the same session.
---@field left_unknown? table The undo request, if the undo left changes whose author is unknown.

---This Neovim's runs that may have changed files and that it has not undone, oldest first.
---@type vantage.EditingRun[]
M.editing = {}
---The runs that this Neovim has undone since it last started such a run, in the order of the undos.
---@type vantage.EditingRun[]
M.undone = {}

---Reading this much of a buffer takes a few milliseconds, and so does encoding it.
local LARGE_BYTES = 1e6
local EDITING = { chat = true, edit = true, insert = true, rewrite = true, round = true }

---Makes the run the next one that `:VantageUndo` takes back.
---@param run vantage.EditingRun
function M.remember_edit(run)
  table.insert(M.editing, run)
  M.undone = {}
end

---@param run vantage.NewRun
---@param accepted vantage.RunAccepted
local function remember(run, accepted)
  M.sessions[accepted.session] = true
  if EDITING[run.command or "chat"] then
    M.remember_edit({ session = accepted.session, run = accepted.id, is_shared = run.command == "edit" })
  end
end

---@param run vantage.NewRun
---@return boolean
local function is_large(run)
  local bytes = 0
  for _, item in ipairs(run.context or {}) do
    bytes = bytes + #(item.text or "")
  end
  return bytes > LARGE_BYTES
end

---@param destination string|vantage.Place A session id, or the place in which the daemon chooses a session.
---@param run vantage.NewRun
---@return vantage.Request
local function submission(destination, run)
  local body = vim.tbl_extend("error", run, {
    env = vim.fn.environ(),
    setup = config.setup,
    -- If a response is lost and the request is repeated, this id makes the daemon return the same run.
    request_id = vim.text.hexencode(assert(vim.uv.random(16))),
  })
  if type(destination) == "string" then
    return { method = "POST", path = "/v1/sessions/" .. destination .. "/runs", body = body, is_large = is_large(run) }
  end
  local path = run.command == "round" and "/v1/threads/send" or "/v1/runs"
  return { method = "POST", path = path, query = destination, body = body, is_large = is_large(run) }
end

---@param session string
---@param cursor string
---@return vantage.Request
local function events_after(session, cursor)
  return { method = "GET", path = "/v1/sessions/" .. session .. "/events", query = { after = cursor } }
end

---@param destination string|vantage.Place
---@param run vantage.NewRun
---@param on_response fun(problem: vantage.Problem?, accepted: vantage.RunAccepted)
function M.submit(destination, run, on_response)
  client.request(submission(destination, run), function(problem, accepted)
    if not problem then
      remember(run, accepted)
    end
    on_response(problem, accepted)
  end)
end

---Delivers every event of a session after `cursor` exactly once, even if the daemon restarts.
---@param session string
---@param cursor string
---@param on_event fun(event: vantage.Event)
---@param on_problem fun(problem: vantage.Problem)
---@return fun() stop
function M.follow(session, cursor, on_event, on_problem)
  return client.open({
    waits_for_restart = true,
    request = function()
      return events_after(session, cursor)
    end,
    on_response = function(problem)
      if problem then
        on_problem(problem)
      end
    end,
    on_event = function(event)
      cursor = event.cursor
      on_event(event)
    end,
  })
end

---@param session string
---@param run string? Nil cancels all runs of the session.
---@param done vantage.OnCancelled
function M.cancel(session, run, done)
  local body = run and { run = run } or vim.empty_dict()
  client.request({ method = "POST", path = "/v1/sessions/" .. session .. "/cancel", body = body }, done)
end

---@class vantage.RunHandlers
---@field on_event fun(event: vantage.Event) The last event is `run.finished`.
---@field on_problem fun(problem: vantage.Problem, stored: boolean) No event follows a problem.

---Starts a run, and follows only that run's events until it ends.
---@param place vantage.Place
---@param run vantage.NewRun
---@param handlers vantage.RunHandlers
---@return fun(done: vantage.OnCancelled) cancel Also works before the daemon has accepted the run.
function M.stream(place, run, handlers)
  local request = submission(place, run)
  request.accept = "text/event-stream"
  local accepted ---@type vantage.RunAccepted?
  local cursor ---@type string
  local early_cancels = {} ---@type vantage.OnCancelled[]
  local stop ---@type fun()

  ---@param done vantage.OnCancelled
  local function cancel(done)
    if accepted then
      M.cancel(accepted.session, accepted.id, done)
    else
      table.insert(early_cancels, done)
    end
  end

  stop = client.open({
    request = function()
      return accepted and events_after(accepted.session, cursor) or request
    end,
    on_response = function(problem, body)
      if problem then
        handlers.on_problem(problem, accepted ~= nil)
      elseif not accepted then
        accepted = body
        cursor = body.cursor
        remember(run, body)
      end
      while #early_cancels > 0 do
        local done = table.remove(early_cancels)
        if accepted then
          cancel(done)
        else
          done(nil, { runs = {} })
        end
      end
    end,
    on_event = function(event)
      cursor = event.cursor
      -- A resumed stream has the events of the whole session, so they are filtered.
      local event_run = event.run or event.entry and event.entry.run
      if accepted and event_run == accepted.id then
        if event.type == "run.finished" then
          stop()
        end
        handlers.on_event(event)
      end
    end,
  })
  return cancel
end

return M
