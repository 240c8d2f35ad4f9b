-- Checks that the plugin, the program and the daemon have the same version, and says what to do if they do not.
local M = {}

---The version in Cargo.toml. It is repeated here because a release archive has no Cargo.toml.
M.PLUGIN = "0.1.0"

---@param program string The program's version.
---@param daemon string
---@param command string[]
---@return string
local function explain(program, daemon, command)
  local name = command[1]
  if program == M.PLUGIN then
    local remedy = vim.version.lt(daemon, program) and "If the daemon is not replaced when its runs end, run `%s stop`."
      or "Update the plugin, or run `%s stop` to go back."
    return ("The plugin is version %s, but the running daemon is %s. " .. remedy):format(M.PLUGIN, daemon, name)
  end
  local remedy = require("vantage.config").daemon.command and "Upgrade that program, or unset `daemon.command`"
    or require("vantage.daemon.program").remedy()
  if vim.version.gt(program, M.PLUGIN) then
    remedy = "Update the plugin: `:Lazy update`, `:lua vim.pack.update()` or `git pull`"
  end
  return ("The plugin is version %s, but `%s` is %s. %s."):format(M.PLUGIN, name, program, remedy)
end

---@param daemon string The daemon's version.
---@param done fun(mismatch: string?) Runs on the main loop.
function M.compare(daemon, done)
  if daemon == M.PLUGIN then
    return done()
  end
  local command = require("vantage.daemon.launch").command()
  local on_exit = vim.schedule_wrap(function(result)
    done(explain(result.stdout:match("%d+%.%d+%.%d+%S*") or daemon, daemon, command))
  end)
  if not pcall(vim.system, vim.list_extend(vim.list_slice(command), { "--version" }), {}, on_exit) then
    on_exit({ stdout = "" })
  end
end

---Warns if the connected daemon has another version than the plugin.
function M.warn_of_mismatch()
  require("vantage.daemon.client").request_passively({ method = "GET", path = "/v1/health" }, function(problem, daemon)
    M.compare(problem and M.PLUGIN or daemon.version, function(mismatch)
      if mismatch then
        require("vantage.ui.notify").warn(mismatch)
      end
    end)
  end)
end

return M
