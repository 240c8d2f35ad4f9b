-- Makes a function that takes a range into an operator.
local M = {}

local run ---@type fun(opts: vantage.CommandOpts)

---@param callback fun(opts: vantage.CommandOpts)
---@return string keys
function M.begin(callback)
  run = callback
  vim.o.operatorfunc = "v:lua.require'vantage.commands.operator'.finish"
  return "g@"
end

---One map serves every `<Plug>(vantage-execute-NAME)`, since no list of names is loaded: it reads the rest of its keys.
---@param run_action fun(name: string, opts: vantage.CommandOpts)
---@return string keys
function M.begin_action(run_action)
  local name = ""
  local key = vim.fn.getcharstr(0)
  while key ~= ")" and key ~= "" do
    name, key = name .. key, vim.fn.getcharstr(0)
  end
  return M.begin(function(opts)
    run_action(name, opts)
  end)
end

function M.finish()
  run({ range = 2, line1 = vim.fn.line("'["), line2 = vim.fn.line("']"), args = "" })
end

return M
