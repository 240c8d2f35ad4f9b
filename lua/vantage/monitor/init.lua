-- Monitor mode: opens each file that another program changes in the workspace.
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local render = require("vantage.monitor.render")

local api = vim.api
local M = {}

---@class vantage.DiskChange
---@field path string Absolute, or relative to the workspace.
---@field status string
---@field line? integer
---@field edited_line? integer The first line that this change touched. Only the daemon knows it.
---@field mtime? number
---@field deleted boolean
---@field text boolean

---@class vantage.MonitorEntry
---@field path string Absolute.
---@field status string
---@field mtime? number In seconds. Nil if the file is gone.
---@field at integer When the change was noticed, from `os.time()`.

---The callbacks that a source of changes calls.
---@class vantage.MonitorSink
---@field ready fun(workspace: string) Runs first, and again after a lost connection.
---@field change fun(change: vantage.DiskChange)
---@field flood fun(count: integer)
---@field warn fun(kind: string, message: string)
---@field fail fun(message: string) Turns monitor mode off.

local active ---@type { group: integer, workspace: string?, stop: fun()? }?
local recent = {} ---@type vantage.MonitorEntry[]

---@param name string
---@param workspace string
local function announce(name, workspace)
  api.nvim_exec_autocmds("User", { pattern = name, modeline = false, data = { workspace = workspace } })
end

local function stop()
  local ended = assert(active, "monitor mode is off")
  active = nil
  api.nvim_del_augroup_by_id(ended.group)
  if ended.stop then
    ended.stop()
  end
  if ended.workspace then
    local ok, err = pcall(config.monitor.on_stop or function() end)
    if not ok then
      notify.error("monitor.on_stop failed: " .. tostring(err))
    end
    announce("VantageMonitorStopped", ended.workspace)
  end
end

---@param entry vantage.MonitorEntry
local function remember(entry)
  recent = vim.tbl_filter(function(other)
    return other.path ~= entry.path
  end, recent)
  recent = vim.list_extend({ entry }, recent, 1, config.monitor.limit - 1)
end

---Files open only while the user is not typing. Otherwise the next keys would go into another file.
---@return boolean
local function user_is_idle()
  return api.nvim_get_mode().mode == "n" and vim.fn.getcmdwintype() == ""
end

local function start()
  local own = { group = api.nvim_create_augroup("vantage.monitor", {}) }
  local written = {} ---@type table<string, integer>
  local warned = {} ---@type table<string, integer>
  local sink = {} ---@type vantage.MonitorSink|{}
  active = own

  api.nvim_create_autocmd("BufWritePost", {
    group = own.group,
    callback = function(event)
      vim.uv.update_time()
      written[vim.uv.fs_realpath(event.match) or event.match] = vim.uv.now()
    end,
  })

  function sink.ready(workspace)
    if not own.workspace then
      own.workspace = workspace
      notify.info(("Monitoring %s."):format(vim.fn.fnamemodify(workspace, ":~")))
      announce("VantageMonitorStarted", workspace)
    end
  end

  function sink.warn(kind, message)
    if vim.uv.now() - (warned[kind] or -math.huge) >= config.monitor.warn_cooldown_ms then
      warned[kind] = vim.uv.now()
      notify.warn(message)
    end
  end

  function sink.change(change)
    local path = vim.startswith(change.path, "/") and change.path or vim.fs.joinpath(own.workspace, change.path)
    if vim.uv.now() - (written[path] or -math.huge) < config.monitor.self_write_grace_ms then
      return
    end
    remember({ path = path, status = change.status, mtime = change.mtime, at = os.time() })
    if user_is_idle() then
      local context = { path = path, status = change.status, workspace = own.workspace, deleted = change.deleted }
      context.line = not change.deleted and (change.edited_line or change.line) or nil
      context.text = change.text
      local ok, err = pcall(config.monitor.render or render.change, context)
      if not ok then
        sink.warn("render", "Cannot show a changed file: " .. tostring(err))
      end
    end
  end

  function sink.flood(count)
    notify.info(("%d files changed at once, so they are not shown one by one."):format(count))
    if user_is_idle() and not config.monitor.render then
      render.flood(own.workspace)
    end
  end

  function sink.fail(message)
    stop()
    notify.error("Monitor mode is off. " .. message)
  end

  local source = config.monitor.source and require("vantage.monitor.custom") or require("vantage.monitor.daemon")
  local ok, result = pcall(source.start, sink)
  if ok then
    own.stop = result
  else
    sink.fail("Its source failed: " .. tostring(result))
  end
end

---@return boolean active
function M.toggle()
  if active then
    stop()
    notify.info("Monitor mode is off.")
  else
    start()
  end
  return active ~= nil
end

---@return vantage.MonitorEntry[]
function M.entries()
  return vim.deepcopy(recent)
end

return M
