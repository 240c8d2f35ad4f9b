-- Polls the user's `monitor.source`, and finds the changes between its answers.
local config = require("vantage.config")
local scope = require("vantage.editor.scope")

local M = {}

local FLOOD = 50

---@class vantage.MonitorSource
---Calls `cb` with every file that is changed now, or with nil and a reason. It may return a `vim.system()` job.
---@field poll fun(cb: fun(files: { path: string, status?: string, mtime?: number }[]?, err: string?)): any
---@field first_hunk? fun(path: string, cb: fun(line: integer?))

---@param root string
---@param files { path: string, status?: string, mtime?: number }[]
---@param before table<string, string>? The file versions of the previous poll. Nil for the first poll, which reports no
---changes.
---@return vantage.DiskChange[] changes Oldest first.
---@return table<string, string> versions
local function compare(root, files, before)
  local changes = {}
  local versions = {}
  local order = {}
  for index, found in ipairs(files) do
    local path = vim.startswith(found.path, "/") and found.path or vim.fs.joinpath(root, found.path)
    local stat = vim.uv.fs_stat(path)
    local status = found.status or " M"
    local mtime = found.mtime or stat and stat.mtime.sec + stat.mtime.nsec / 1e9
    versions[path] = ("%s %.9f"):format(status, mtime or 0)
    if before and before[path] ~= versions[path] then
      local text = stat ~= nil and stat.type == "file"
      table.insert(changes, { path = path, status = status, mtime = mtime, deleted = not stat, text = text })
      order[path] = index
    end
  end
  table.sort(changes, function(one, other)
    local age = (one.mtime or 0) - (other.mtime or 0)
    return age < 0 or age == 0 and order[one.path] < order[other.path]
  end)
  return changes, versions
end

---@param sink vantage.MonitorSink
---@return fun() stop
function M.start(sink)
  local options = config.monitor
  local root = scope.root()
  local source = options.source(root) ---@type vantage.MonitorSource
  vim.validate("the source's poll", type(source) == "table" and source.poll, "callable")
  local versions ---@type table<string, string>?
  ---The current poll. It lasts until its changes have been shown.
  local poll ---@type { since: integer, job: any }?

  local function abandon_poll()
    if poll and type(poll.job) == "table" and poll.job.kill then
      pcall(poll.job.kill, poll.job, "sigterm")
    end
    poll = nil
  end

  ---Wraps a step of the current poll. The step runs on the main loop, and is skipped if that poll has been abandoned.
  ---@param step function
  ---@return function
  local function in_current_poll(step)
    local own = poll
    return vim.schedule_wrap(function(...)
      if poll == own then
        local ok, err = pcall(step, ...)
        if not ok then
          poll = nil
          sink.warn("source", "monitor.source failed: " .. tostring(err))
        end
      end
    end)
  end

  ---@param changes vantage.DiskChange[]
  local function deliver(changes)
    local change = table.remove(changes, 1)
    if not change then
      poll = nil
      return
    end
    local located = in_current_poll(function(line)
      change.line = line
      sink.change(change)
      deliver(changes)
    end)
    if source.first_hunk and not change.deleted then
      source.first_hunk(change.path, located)
    else
      located()
    end
  end

  ---@param files table?
  ---@param err string?
  local function answered(files, err)
    local changes
    changes, versions = compare(root, files or error(err or "it gave no list", 0), versions)
    if #changes > FLOOD then
      sink.flood(#changes)
      changes = {}
    end
    deliver(changes)
  end

  local function tick()
    if poll and vim.uv.now() - poll.since > options.poll_timeout_ms then
      abandon_poll()
      sink.warn("timeout", ("monitor.source gave no answer within %d ms."):format(options.poll_timeout_ms))
    end
    if not poll then
      local own = { since = vim.uv.now() }
      poll = own
      in_current_poll(function()
        own.job = source.poll(in_current_poll(answered))
      end)()
    end
  end

  local timer = vim.fn.timer_start(math.ceil(options.interval_ms), tick, { ["repeat"] = -1 })
  tick()
  sink.ready(root)
  return function()
    vim.fn.timer_stop(timer)
    abandon_poll()
  end
end

return M
