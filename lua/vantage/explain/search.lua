-- `:VantageSearch`: asks the model to search the workspace, and lists the results in quickfix.
local quickfix = require("vantage.ui.quickfix")
local requests = require("vantage.prompts.request")

local M = {}

---@param opts vantage.CommandOpts
function M.search(opts)
  requests.explore("search", opts, { title = "Search", progress = "Searching…" }, function(result, request)
    if #result.matches.stops > 0 then
      quickfix.show("Vantage search: " .. request.prompt, result.matches)
    end
    requests.report(#result.matches.stops, "result", result.skipped)
  end)
end

return M
