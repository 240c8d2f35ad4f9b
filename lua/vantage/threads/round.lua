-- Sends the pending requests as one round, and lists what the round has changed.
local chunks = require("vantage.ui.chunks")
local notify = require("vantage.ui.notify")
local render = require("vantage.threads.render")
local requests = require("vantage.prompts.request")
local threads = require("vantage.threads.client")

local M = {}

---@param list vantage.Thread[]
---@param run string
---@return vantage.Stop[] stops One for each hunk of the run, and one for each request that has no hunk.
---@return string summary Such as `2 done, 1 declined`.
local function results_of(list, run)
  local stops = {}
  local counts = {}
  for _, thread in ipairs(list) do
    local message = vim.iter(thread.messages):find(function(it)
      return it.run == run
    end)
    if message then
      local status = render.status(message.outcome or "pending again")
      local description = ("#%s %s: %s"):format(thread.id, status, message.text)
      counts[status] = (counts[status] or 0) + 1
      for _, place in ipairs(message.hunks or { thread.path and thread }) do
        table.insert(stops, { file = place.path, line = place.line or 1, description = description })
      end
    end
  end
  local parts = {}
  for status, count in vim.spairs(counts) do
    table.insert(parts, count .. " " .. status)
  end
  return stops, table.concat(parts, ", ")
end

---@param place vantage.Place
---@param finished vantage.Event
local function report(place, finished)
  threads.list({ workspace = place.workspace, cwd = place.cwd }, function(list, root)
    local stops, summary = results_of(list, finished.run --[[@as string]])
    if finished.status ~= "completed" then
      local cause = finished.error and " " .. finished.error.detail or ""
      return notify.warn(("The round ended early (%s): %s.%s"):format(finished.status, summary, cause))
    elseif #stops > 0 then
      require("vantage.ui.quickfix").show("Vantage round", { root = root, stops = stops })
    end
    notify.info(("The round is over: %s. :VantageSidebar has the reports."):format(chunks.line(summary)))
  end)
end

---@param query { workspace: string, cwd: string, threads: string?, session: string? }
function M.send(query)
  local options = threads.with_run_options({})
  -- `:VantageCancel` stops whatever is in `requests.running`.
  local running = { command = "round", status = "running" } ---@type table
  local run = { command = "round", prompt = "", args = options.args }
  running.cancel = require("vantage.daemon.runs").stream(query, run, {
    on_event = function(event)
      if event.type == "run.started" then
        notify.info(("Sent the round to %s."):format(event.model))
      elseif event.type == "run.finished" then
        requests.running[running] = nil
        report(query, event)
      end
    end,
    on_problem = function(problem)
      requests.running[running] = nil
      notify.error(problem.detail)
    end,
  })
  requests.running[running] = true
end

return M
