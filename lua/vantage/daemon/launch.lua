-- Runs `vantage start`, which starts the daemon and prints the path of its socket.
local config = require("vantage.config")
local program = require("vantage.daemon.program")

local M = {}

local TIMEOUT_MS = 30000

---@alias vantage.OnStarted fun(failure: string?, socket: string?)

local waiting ---@type vantage.OnStarted[]? The callbacks that wait for a start. Nil unless one is in progress.

---@return string[]
function M.command()
  local command = config.daemon.command
  if type(command) == "table" then
    return vim.list_slice(command)
  elseif command then
    return { vim.fs.normalize(command, { expand_env = false }) }
  end
  return { vim.fn.executable(program.path) == 1 and program.path or "vantage" }
end

---@param done vantage.OnStarted
local function run_start(done)
  local command = vim.list_extend(M.command(), { "start" })
  local spawned = pcall(vim.system, command, { text = true, timeout = TIMEOUT_MS }, function(result)
    local socket = vim.trim(result.stdout)
    local message = vim.trim(result.stderr)
    if result.code == 0 and socket ~= "" then
      done(nil, socket)
    else
      done(message ~= "" and message or ("`%s` failed with status %d."):format(table.concat(command, " "), result.code))
    end
  end)
  if not spawned then
    local remedy = config.daemon.command and "Correct `daemon.command` in setup()" or program.remedy()
    done(("Cannot run `%s`. %s."):format(command[1], remedy))
  end
end

---@param done vantage.OnStarted
local function install_and_start(done)
  if config.daemon.command then
    return run_start(done)
  end
  program.ensure(function(failure)
    if failure then
      return done(failure)
    end
    run_start(done)
  end)
end

---Starts the daemon. If a start is in progress already, the caller gets the result of that start.
---@param done vantage.OnStarted? Runs later, on the main loop.
function M.start(done)
  if waiting then
    waiting[#waiting + 1] = done
    return
  end
  local callbacks = { done }
  waiting = callbacks
  install_and_start(vim.schedule_wrap(function(failure, socket)
    waiting = nil
    for _, callback in ipairs(callbacks) do
      callback(failure, socket)
    end
  end))
end

return M
