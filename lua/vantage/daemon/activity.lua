-- Follows what needs the user's attention in any session, for as long as some daemon runs.
local client = require("vantage.daemon.client")

local M = {}

function M.watch()
  client.open({
    passive = true,
    request = function()
      return { method = "GET", path = "/v1/activity" }
    end,
    on_response = require("vantage.ui.notify").if_problem,
    ---@param event any
    on_event = function(event)
      -- Neither feature is loaded before it has something to show.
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
        require("vantage.changes.pending").doubt()
      end
    end,
  })
end

return M
