-- Completion of command arguments.
local M = {}

---@param lead string
---@param line string
---@param position integer
---@return string[]
function M.runtime(lead, line, position)
  if not line:sub(1, position):match("^.-Vantage%a*%s+%S*$") then
    return {}
  end
  return vim.tbl_filter(function(choice)
    return vim.startswith(choice, lead)
  end, { "runtime=agent", "runtime=completion" })
end

return M
