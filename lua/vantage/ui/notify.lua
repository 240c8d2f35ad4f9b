-- Messages to the user.
local M = {}

---@param message string
function M.info(message)
  vim.notify("Vantage: " .. message, vim.log.levels.INFO)
end

---Deferred, because an error message given inside a command aborts whatever called that command.
---@param message string
function M.error(message)
  vim.schedule(function()
    vim.notify("Vantage: " .. message, vim.log.levels.ERROR)
  end)
end

---@param problem vantage.Problem?
function M.if_problem(problem)
  if problem then
    M.error(problem.detail)
  end
end

return M
