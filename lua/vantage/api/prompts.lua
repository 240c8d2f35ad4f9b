local M = {}

---Collects text in a float, and sends nothing.
---@param opts vantage.PromptOpts
function M.prompt(opts)
  require("vantage.ui.prompt").open(opts)
end

return M
