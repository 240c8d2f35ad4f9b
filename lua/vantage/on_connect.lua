-- Starts the features that listen to the daemon without a command from the user.
local client = require("vantage.daemon.client")

local M = {}

local has_started = false

---Follows the approvals and hunks of all sessions, whenever a daemon is running.
local function watch_activity()
  client.open({
    passive = true,
    request = function()
      return { method = "GET", path = "/v1/activity" }
    end,
    on_response = require("vantage.ui.notify").if_problem,
    ---@param event any
    on_event = function(event)
      -- A feature is loaded only once it has something to show.
      if event.type == "approvals.changed" and (#event.items > 0 or package.loaded["vantage.approvals"]) then
        require("vantage.approvals").update(event.items)
      elseif event.type == "changes.changed" and (#event.files > 0 or package.loaded["vantage.changes.pending"]) then
        require("vantage.changes.pending").update(event.files)
      end
    end,
    on_lost = function()
      if package.loaded["vantage.approvals"] then
        require("vantage.approvals").update({})
      end
      if package.loaded["vantage.changes.pending"] then
        require("vantage.changes.pending").forget_revisions()
      end
    end,
  })
end

---Follows the threads of all workspaces, whenever a daemon is running.
local function watch_threads()
  client.open({
    passive = true,
    request = function()
      return { method = "GET", path = "/v1/threads/events" }
    end,
    -- An older daemon has no threads. The user is told about its version elsewhere.
    on_response = function() end,
    ---@param event { paths: string[] }
    on_event = function(event)
      if #event.paths > 0 or package.loaded["vantage.threads.client"] then
        require("vantage.threads").on_change(event.paths)
      end
    end,
  })
end

---Runs each time that a connection to the daemon opens.
function M.run()
  vim.schedule(function()
    require("vantage.explain.notes").follow()
  end)
  if has_started then
    return
  end
  has_started = true
  watch_activity()
  watch_threads()
  vim.schedule(function()
    require("vantage.install.version").warn_of_mismatch()
    require("vantage.mcp.host").start()
  end)
end

return M
