-- Finds the `vantage` program and has it start the daemon. It alone knows where the socket is.
local config = require("vantage.config")

local M = {}

local TIMEOUT_MS = 30000
local root = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h:h")

---@return string[]
function M.command()
  local command = config.daemon.command
  if type(command) == "table" then
    return vim.list_slice(command)
  elseif command then
    return { vim.fs.normalize(command, { expand_env = false }) }
  end
  local built = root .. "/target/release/vantage"
  return { vim.fn.executable(built) == 1 and built or "vantage" }
end

---@param done fun(failure: string?, socket: string?) Runs later, on the main loop.
function M.start(done)
  done = vim.schedule_wrap(done)
  local command = vim.list_extend(M.command(), { "start" })
  local spawned = pcall(vim.system, command, { text = true, timeout = TIMEOUT_MS }, function(result)
    local socket, message = vim.trim(result.stdout), vim.trim(result.stderr)
    if result.code == 0 and socket ~= "" then
      done(nil, socket)
    else
      done(message ~= "" and message or ("`%s` failed with status %d."):format(table.concat(command, " "), result.code))
    end
  end)
  if not spawned then
    local remedy = "Run `cargo build --release` in %s, or set `daemon.command` in setup()."
    done(("Cannot run `%s`. " .. remedy):format(command[1], root))
  end
end

return M
