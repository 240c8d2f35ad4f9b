-- `:VantageStatus` and `:VantageAgentReset`.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local requests = require("vantage.review.request")
local scope = require("vantage.editor.scope")

local M = {}

---@class vantage.BuddyStatus
---@field workspace string
---@field session? vantage.Session
---@field runs table[]
---@field model? string
---@field problem? vantage.Problem
---@field agent_context { path: string, state: string, detail: string }

---@param place vantage.Place
---@return vantage.Request
function M.request(place)
  local body = { setup = config.setup, env = vim.fn.environ() }
  return { method = "POST", path = "/v1/buddy/status", query = place, body = body }
end

---@param name string
---@param value string
---@return string
local function row(name, value)
  return ("- %s: %s"):format(name, chunks.line(value, 400))
end

---@return string[]
local function request_rows()
  local tracked = vim.tbl_extend("force", requests.under_way, requests.latest and { [requests.latest] = true } or {})
  local rows = {}
  for request in pairs(tracked) do
    local facts = { request.status }
    facts[#facts + 1] = request.code and "`" .. request.label .. "`"
    facts[#facts + 1] = request.model
    facts[#facts + 1] = request.failure
    rows[#rows + 1] = row(request.command, table.concat(facts, " · "))
  end
  table.sort(rows)
  return rows[1] and rows or { "None yet." }
end

---@param status vantage.BuddyStatus
---@return string
local function describe(status)
  local activity = #status.runs == 0 and "idle" or ("busy, with %d queued"):format(#status.runs - 1)
  local lines = {
    "## Agent Session",
    row("Workspace", "`" .. status.workspace .. "`"),
    row("Model", status.model or status.problem.detail),
    row("Session", status.session and activity .. " · " .. status.session.title or "none yet"),
    row("Lens", require("vantage.review.lens").describe()),
    "",
    "## Agent Context",
    row("`" .. status.agent_context.path .. "`", status.agent_context.detail),
    "",
    "## Request",
  }
  return table.concat(vim.list_extend(lines, request_rows()), "\n")
end

function M.show()
  client.request(M.request(scope.place()), function(problem, status)
    if problem then
      notify.error(problem.detail)
    else
      require("vantage.review.answer").show("Status", describe(status))
    end
  end)
end

---@param callback? fun(err: string?, result: vantage.Result?)
function M.reset(callback)
  client.request({ method = "POST", path = "/v1/buddy/reset", query = scope.place() }, function(problem)
    local summary = "The next command starts a fresh session."
    if problem then
      return requests.reject({ callback = callback }, problem.detail)
    end
    require("vantage.review.output").reload()
    if callback then
      callback(nil, { markdown = summary })
    else
      notify.info(summary)
    end
  end)
end

return M
