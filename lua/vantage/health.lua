-- `:checkhealth vantage`.
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local launch = require("vantage.daemon.launch")
local scope = require("vantage.editor.scope")

local health = vim.health
local M = {}

local TIMEOUT_MS = 10000

---Sends a request and waits for it, because Neovim's health checks cannot be asynchronous. CTRL-C ends the wait.
---@param request vantage.Request
---@return vantage.Problem? problem
---@return any body
local function fetch(request)
  local reply ---@type { problem: vantage.Problem?, body: any }?
  client.request(request, function(problem, body)
    reply = { problem = problem, body = body }
  end)
  vim.wait(TIMEOUT_MS, function()
    return reply ~= nil
  end, 5)
  reply = reply or { problem = client.unavailable("The daemon does not answer. Run `vantage stop`, and try again.") }
  return reply.problem, reply.body
end

---@return vantage.Place place The place of the buffer that was current before the report opened.
local function user_place()
  return scope.place(vim.fn.bufnr("#") > 0 and vim.fn.bufnr("#") or 0)
end

local function check_editor()
  health.start("Neovim")
  if vim.fn.has("nvim-0.11") == 1 then
    health.ok("Neovim " .. tostring(vim.version()))
  else
    health.error("Vantage needs Neovim 0.11 or later")
  end
  for _, language in ipairs({ "markdown", "markdown_inline" }) do
    if not vim.treesitter.language.add(language) then
      health.warn(("No `%s` parser: answers are not highlighted"):format(language), "Install that tree-sitter parser.")
    end
  end
  for _, problem in ipairs(config.problems) do
    health.error("setup(): " .. problem, "See :help vantage-setup")
  end
end

---@return boolean running
local function check_daemon()
  health.start("Daemon")
  health.info("Program: " .. table.concat(launch.command(), " "))
  local problem, daemon = fetch({ method = "GET", path = "/v1/health" })
  if problem then
    health.error(problem.detail)
    return false
  end
  health.ok(("Version %s is running (pid %d, %d active runs)"):format(daemon.version, daemon.pid, daemon.active_runs))
  local is_compared = false
  require("vantage.install.version").compare(daemon.version, function(mismatch)
    is_compared, problem = true, mismatch and client.unavailable(mismatch)
  end)
  vim.wait(TIMEOUT_MS, function()
    return is_compared
  end, 5)
  if problem then
    health.warn(problem.detail)
  end
  return true
end

local function check_model()
  health.start("Model")
  local place = user_place()
  local body = { workspace = place.workspace, cwd = place.cwd, setup = config.setup, env = vim.fn.environ() }
  local problem, checked = fetch({ method = "POST", path = "/v1/check", body = body })
  problem = problem or checked.problem
  if problem then
    health.error(problem.detail)
  else
    health.ok("Model: " .. checked.model)
  end
  if checked then
    health.info("Workspace: " .. (checked.workspace or "none"))
    health.info("Settings: " .. checked.config_file)
    health.info("Logs: " .. checked.log_folder)
    if checked.sandbox_obstacle then
      health.warn("Commands ask, since the sandbox cannot work: " .. checked.sandbox_obstacle)
    end
  end
end

local function check_machine()
  health.start("Database and watching")
  local place = user_place()
  local body = { workspace = place.workspace, cwd = place.cwd }
  local problem, diagnosis = fetch({ method = "POST", path = "/v1/diagnosis", body = body })
  if problem then
    return health.error(problem.detail)
  end
  for _, item in ipairs(diagnosis.items) do
    (({ ok = health.ok, warning = health.warn })[item.state] or health.error)(item.detail)
  end
end

local function check_agent_context()
  health.start("Agent context")
  local problem, status = fetch(require("vantage.explain.status").request(user_place()))
  if problem then
    return health.error(problem.detail)
  end
  local context = status.agent_context
  local report = ({ included = health.ok, truncated = health.warn, skipped = health.warn })[context.state]
    or health.info
  report(context.path .. ": " .. context.detail)
  if status.problem and status.problem.code == "invalid_settings" then
    health.error(status.problem.detail)
  end
end

---`:VantageHealth`.
function M.open()
  vim.cmd.checkhealth("vantage")
end

function M.check()
  check_editor()
  if check_daemon() then
    check_model()
    require("vantage.models.health").report()
    check_machine()
    check_agent_context()
  end
end

return M
