local M = {}

---@param opts? vantage.CommandOpts
function M.explain(opts)
  require("vantage.review.ask").explain(opts or {})
end

---@param opts? vantage.CommandOpts
function M.question(opts)
  require("vantage.review.ask").question(opts or {})
end

---@param opts? { callback?: fun(err: string?, result: vantage.Result?) }
function M.cancel(opts)
  require("vantage.review.cancel").all(opts and opts.callback)
end

function M.health()
  vim.cmd.checkhealth("vantage")
end

return M
