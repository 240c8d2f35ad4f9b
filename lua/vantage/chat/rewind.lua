-- Sends an undo or a redo. In a shared session, it leaves the runs after the chosen one in place.
local client = require("vantage.daemon.client")

local M = {}

---How many entries are searched for a run.
local ENTRIES = 500

---@class vantage.UndoResult
---@field files string[]
---@field prompt? string
---@field not_reverted string[]
---@field author_unknown? string[]

---@alias vantage.OnRewound fun(problem: vantage.Problem?, result: vantage.UndoResult)

---@param session string
---@param route "undo"|"redo"|"head"
---@param body table?
---@param done vantage.OnRewound
local function post(session, route, body, done)
  client.request_once({ method = "POST", path = ("/v1/sessions/%s/%s"):format(session, route), body = body }, done)
end

---@param session string
---@param done fun(problem: vantage.Problem?, page: vantage.EntryPage)
function M.entries(session, done)
  client.request({ method = "GET", path = "/v1/sessions/" .. session .. "/entries", query = { limit = ENTRIES } }, done)
end

---Returns the first run that must be out of the branch for `verb` to act on `run` alone.
---@param entries vantage.Entry[]
---@param verb "undo"|"redo"
---@param run string
---@return string? run
local function first_run_in_the_way(entries, verb, run)
  local has_seen_run = false
  for _, entry in ipairs(entries) do
    has_seen_run = has_seen_run or entry.run == run
    if has_seen_run and (verb == "redo" or entry.run ~= run) then
      return entry.run
    end
  end
end

---@param target vantage.EditingRun
---@param verb "undo"|"redo"
---@param body table?
---@param done vantage.OnRewound
function M.send(target, verb, body, done)
  local session = target.session
  if not target.is_shared then
    return post(session, verb, body, done)
  end
  M.entries(session, function(problem, page)
    local later_run = not problem and first_run_in_the_way(page.items, verb, target.run)
    if not later_run then
      return post(session, verb, body, done)
    end
    -- The daemon undoes all runs up to the session's head. Moving the head changes no file.
    post(session, "head", { before = later_run }, function(refused, moved)
      if refused then
        return done(refused, moved)
      end
      post(session, verb, body, function(failure, result)
        post(session, "head", { to = page.items[#page.items].id }, function()
          done(failure, result)
        end)
      end)
    end)
  end)
end

return M
