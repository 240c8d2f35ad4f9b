-- `:VantageSearch`.
local notify = require("vantage.ui.notify")
local quickfix = require("vantage.review.quickfix")
local requests = require("vantage.review.request")

local M = {}

---@param opts vantage.CommandOpts
function M.search(opts)
  local request = requests.capture("search", opts)
  if not request then
    return
  end
  requests.drop_unchosen_code(request)
  requests.start(request, {
    title = "Search",
    on_send = function()
      notify.info("Searching…")
    end,
    on_result = function(result)
      if #result.matches.stops > 0 then
        quickfix.show("Vantage search: " .. request.prompt, result.matches)
      end
      requests.report(#result.matches.stops, "result", result.skipped)
    end,
  })
end

return M
