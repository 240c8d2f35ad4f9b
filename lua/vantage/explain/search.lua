-- `:VantageSearch`: lists the code index's results in quickfix at once. The model's results follow as a new list.
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local quickfix = require("vantage.ui.quickfix")
local requests = require("vantage.prompts.request")

local M = {}

---@class vantage.CodeMatch
---@field path string
---@field line integer
---@field symbol? string
---@field lines string[]

---@param match vantage.CodeMatch
---@return vantage.Stop
local function stop_at(match)
  local text = vim.trim(match.lines[1] or "")
  local description = match.symbol and ("[%s] %s"):format(match.symbol, text) or text
  return { file = match.path, line = match.line, anchor = text, description = description, stale = false }
end

---@param opts vantage.CommandOpts
function M.search(opts)
  local stop_index_search = function() end

  ---@param request vantage.CommandRequest
  local function search_index(request)
    local prompt = request.prompt
    local body = { q = prompt, setup = config.setup }
    local search = { method = "POST", path = "/v1/code/search", query = request.place, body = body }
    -- The model can search a workspace that has no index, so a failure here is not reported.
    stop_index_search = client.request(search, function(problem, found)
      if not problem and #found.items > 0 and request.status ~= "cancelled" then
        quickfix.show("Vantage index: " .. prompt, { root = found.root, stops = vim.tbl_map(stop_at, found.items) })
      end
    end)
  end

  local words = { title = "Search", progress = "Searching…", on_send = search_index }
  requests.explore("search", opts, words, function(result, request)
    if #result.matches.stops > 0 then
      stop_index_search()
      quickfix.show("Vantage search: " .. request.prompt, result.matches)
    end
    requests.report(#result.matches.stops, "result", result.skipped)
  end)
end

return M
