-- The default source of monitor mode: the changes that the daemon's file watcher reports.
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local scope = require("vantage.editor.scope")

local M = {}

---@param sink vantage.MonitorSink
---@return fun() stop
function M.start(sink)
  local query = vim.tbl_extend("error", scope.place(), { interval_ms = math.ceil(config.monitor.interval_ms) })
  return client.open({
    waits_for_restart = true,
    request = function()
      return { method = "GET", path = "/v1/monitor", query = query }
    end,
    on_response = function(problem)
      if problem then
        sink.fail(problem.detail)
      end
    end,
    ---@param event table
    on_event = function(event)
      if event.type == "monitor.ready" then
        sink.ready(event.workspace)
      elseif event.type == "file.changed" then
        sink.change(event)
      elseif event.type == "monitor.flood" then
        sink.flood(event.count)
      elseif event.detail then
        sink.warn(event.type, event.detail)
      end
    end,
  })
end

return M
