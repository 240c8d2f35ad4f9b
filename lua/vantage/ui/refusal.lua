-- Shows why the daemon refused a request. A reason of several lines stays in a float until the user closes it.
local idle = require("vantage.ui.idle")
local notify = require("vantage.ui.notify")

local M = {}

local close_previous ---@type fun()?

---@param title string
---@param problem vantage.Problem
function M.show(title, problem)
  local first_line = problem.detail:match("^[^\n]*")
  notify.error(first_line)
  if first_line == problem.detail then
    return
  end
  idle.run(function()
    if close_previous then
      close_previous()
    end
    local opts = { title = title, filetype = "vantage_refusal", lines = { { problem.detail } }, choices = {} }
    close_previous = require("vantage.ui.dialog").open(opts)
  end)
end

return M
