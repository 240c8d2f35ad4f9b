-- Makes a function that takes a range into an operator.
local M = {}

local run ---@type fun(opts: vantage.CommandOpts)

---@param callback fun(opts: vantage.CommandOpts)
---@return string keys
local function await_motion(callback)
  run = callback
  vim.o.operatorfunc = "v:lua.require'vantage.chat.operator'.finish"
  return "g@"
end

---@param name string A function of the public API.
---@return string keys
function M.begin(name)
  return await_motion(require("vantage")[name])
end

---One map serves every `<Plug>(vantage-execute-NAME)`, since no list of names is loaded: it reads the rest of its keys.
---@return string keys
function M.begin_action()
  local name, key = "", vim.fn.getcharstr(0)
  while key ~= ")" and key ~= "" do
    name, key = name .. key, vim.fn.getcharstr(0)
  end
  return await_motion(function(opts)
    require("vantage").action(name, opts)
  end)
end

function M.finish()
  run({ range = 2, line1 = vim.fn.line("'["), line2 = vim.fn.line("']"), args = "" })
end

return M
