-- Makes a function that takes a range into an operator.
local M = {}

local action ---@type string

---@param name string A function of the public API.
---@return string keys
function M.begin(name)
  action = name
  vim.o.operatorfunc = "v:lua.require'vantage.chat.operator'.finish"
  return "g@"
end

function M.finish()
  require("vantage")[action]({ range = 2, line1 = vim.fn.line("'["), line2 = vim.fn.line("']"), args = "" })
end

return M
