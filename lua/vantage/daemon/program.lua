-- Provides the program from within Neovim, for plugin managers that do not run `build.lua`.
local notify = require("vantage.ui.notify")

local M = {}

M.root = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h:h:h:h")
M.path = M.root .. "/target/release/vantage"

---@alias vantage.OnInstalled fun(failure: string?)

local waiting ---@type vantage.OnInstalled[]? Set while it runs.
local has_run = false

---@param line string
local function show_in_passing(line)
  if vim.fn.getcmdtype() == "" and vim.o.cmdheight > 0 then
    vim.api.nvim_echo({ { vim.fn.strcharpart("Vantage: " .. line, 0, vim.v.echospace) } }, false, {})
  end
end

---@param done vantage.OnInstalled
function M.install(done)
  if waiting then
    return table.insert(waiting, done)
  end
  waiting, has_run = { done }, true
  require("vantage.daemon.installer").start(M.root, {
    on_line = function(line, kind)
      (kind == "warning" and notify.warn or show_in_passing)(line)
    end,
    on_exit = function(failure)
      local told = waiting
      waiting = nil
      for _, tell in ipairs(told) do
        tell(failure and ("Could not install the program. `:VantageInstall` tries again.\n" .. failure))
      end
    end,
  })
end

---@param done fun(is_stale: boolean) Whether the program was installed for another commit of the plugin.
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

---A plugin from a release archive came with its program, and has no means to get another.
---@return boolean
function M.is_checkout()
  return vim.fn.filereadable(M.root .. "/scripts/provide.sh") == 1
end

---@return string
function M.remedy()
  return M.is_checkout() and "Run `:VantageInstall`" or "Unpack the plugin and the program from one release archive"
end

---Installs the program if there is none at all, or if an update has left the plugin's own behind.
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
