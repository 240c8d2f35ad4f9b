-- `:VantageStatus` and `:VantageAgentReset`: show and reset the workspace's shared session.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local requests = require("vantage.prompts.request")
local scope = require("vantage.editor.scope")

local M = {}

---@class vantage.SharedSessionStatus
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
  local tracked = vim.tbl_extend("force", requests.running, requests.latest and { [requests.latest] = true } or {})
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

---@alias vantage.Section { title: string, rows: { name: string, detail: string, broken: boolean }[] }

---@param section vantage.Section
---@return string[]
local function section_lines(section)
  local lines = { "", "## " .. section.title }
  for _, item in ipairs(section.rows) do
    local detail = vim.split(item.detail, "\n", { plain = true, trimempty = true })
    local name = ("%s`%s`"):format(item.broken and "✗ " or "", chunks.line(item.name, 200))
    lines[#lines + 1] = detail[1] and row(name, detail[1]) or "- " .. name
    for index = 2, #detail do
      lines[#lines + 1] = "  > `" .. chunks.line(detail[index]:gsub("`", "'"), 200) .. "`"
    end
  end
  return lines
end

---@param status vantage.SharedSessionStatus
---@param sections vantage.Section[]
---@return string
local function describe(status, sections)
  local activity = #status.runs == 0 and "idle" or ("busy, with %d queued"):format(#status.runs - 1)
  local picked = require("vantage.prompts.fork_source").describe()
  local lines = {
    "## Agent Session",
    row("Workspace", "`" .. status.workspace .. "`"),
    row("Model", status.model or status.problem.detail),
    row("Session", picked or status.session and activity .. " · " .. status.session.title or "none yet"),
    row("Lens", require("vantage.prompts.lens").describe()),
    "",
    "## Agent Context",
    row("`" .. status.agent_context.path .. "`", status.agent_context.detail),
    "",
    "## Request",
  }
  vim.list_extend(lines, request_rows())
  for _, section in ipairs(sections) do
    vim.list_extend(lines, section_lines(section))
  end
  return table.concat(lines, "\n")
end

function M.show()
  local request = M.request(scope.place())
  client.request(request, function(problem, status)
    if problem then
      return notify.error(problem.detail)
    end
    -- A failure of this request is ignored, because the status already reports its cause.
    client.request(vim.tbl_extend("force", request, { path = "/v1/loaded" }), function(refusal, loaded)
      require("vantage.explain.answer").show("Status", describe(status, not refusal and loaded.sections or {}))
    end)
  end)
end

---@param opts vantage.CommandOpts
function M.reset(opts)
  local callback = opts.callback
  client.request({ method = "POST", path = "/v1/buddy/reset", query = scope.place() }, function(problem)
    local summary = "The next command starts a fresh session."
    if problem then
      return requests.reject({ callback = callback }, problem.detail)
    end
    require("vantage.explain.session_output").reload()
    if callback then
      callback(nil, { markdown = summary })
    else
      notify.info(summary)
    end
  end)
end

return M
