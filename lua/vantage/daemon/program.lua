-- Finds the `vantage` program, and installs it if it is missing. Some plugin managers do not run `build.lua`.
local notify = require("vantage.ui.notify")

local M = {}

M.root = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h:h")
M.path = M.root .. "/target/release/vantage"

---@alias vantage.OnInstalled fun(failure: string?)

local waiting ---@type vantage.OnInstalled[]? The callbacks that wait for the installer. Nil unless it is running.
local has_run = false

---@param line string
local function show_progress(line)
  if vim.fn.getcmdtype() == "" and vim.o.cmdheight > 0 then
    vim.api.nvim_echo({ { vim.fn.strcharpart("Vantage: " .. line, 0, vim.v.echospace) } }, false, {})
  end
end

---@param done vantage.OnInstalled
function M.install(done)
  if waiting then
    return table.insert(waiting, done)
  end
  waiting = { done }
  has_run = true
  require("vantage.daemon.installer").start(M.root, {
    on_line = function(line, kind)
      (kind == "warning" and notify.warn or show_progress)(line)
    end,
    on_exit = function(failure)
      local callbacks = waiting
      waiting = nil
      for _, callback in ipairs(callbacks) do
        callback(failure and ("Could not install the program. `:VantageInstall` tries again.\n" .. failure))
      end
    end,
  })
end

---@param done fun(is_stale: boolean) Gets whether the program was installed for another commit of the plugin.
local function check_commit(done)
  local stamp = M.path .. ".commit"
  if vim.fn.filereadable(stamp) == 0 or vim.fn.executable("git") == 0 then
    return done(false)
  end
  local commit = vim.fn.readfile(stamp)[1]
  local on_exit = vim.schedule_wrap(function(result)
    done(result.code == 0 and vim.trim(result.stdout) ~= commit)
  end)
  vim.system({ "git", "--git-dir", M.root .. "/.git", "rev-parse", "HEAD" }, {}, on_exit)
end

---Whether the plugin can install its program. A plugin from a release archive comes with the program, and cannot.
---@return boolean
function M.is_checkout()
  return vim.fn.filereadable(M.root .. "/scripts/provide.sh") == 1
end

---@return string
function M.remedy()
  return M.is_checkout() and "Run `:VantageInstall`" or "Unpack the plugin and the program from one release archive"
end

---Installs the program if there is none, or if the plugin was updated after it installed the program.
---@param done vantage.OnInstalled
function M.ensure(done)
  if not M.is_checkout() then
    return done()
  elseif vim.fn.executable(M.path) == 0 and vim.fn.executable("vantage") == 0 then
    return M.install(done)
  end
  check_commit(function(is_stale)
    if not is_stale or has_run then
      return done()
    end
    M.install(function(failure)
      if failure then
        notify.warn("Using the program from before the update. " .. failure)
      end
      done()
    end)
  end)
end

return M
