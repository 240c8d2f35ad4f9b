-- The user's Lua tools. The daemon is told what they take, and calls back here to run them.
local config = require("vantage.config")

local M = {}

local LISTS = { required = true, enum = true, default = true }

---As they were last declared, so that a `setup()` during a run takes none away from it.
local declared = {} ---@type table<string, vantage.LuaTool?>

---Lua has one empty table, where JSON Schema tells `{}` from `[]`.
---@param value any
---@param key? string
---@return any
local function schema(value, key)
  if type(value) ~= "table" then
    return value
  end
  local copy = next(value) == nil and not LISTS[key] and vim.empty_dict() or {}
  for name, child in pairs(value) do
    copy[name] = schema(child, name)
  end
  return copy
end

---@return table[] tools For the request of a run.
function M.declare()
  local tools = {}
  for name, tool in pairs(config.lua_tools) do
    declared[name] = tool
    local parameters = tool.parameters and schema(tool.parameters)
    table.insert(
      tools,
      { name = name, description = tool.description, parameters = parameters, read_only = tool.read_only }
    )
  end
  return tools
end

---@param params { name: string, arguments: table }
---@param reply fun(text: string)
---@param fail fun(message: string)
function M.run(params, reply, fail)
  local tool, answered = declared[params.name], false
  if not tool then
    return fail(("This editor has no tool `%s`."):format(params.name))
  end
  -- Callbacks of `vim.system()` and `vim.uv` may not use the API.
  local done = vim.schedule_wrap(function(result, fault)
    if answered then
      return
    end
    answered = true
    if fault then
      fail(tostring(fault))
    else
      reply(type(result) == "string" and result or result == nil and "Done." or vim.inspect(result))
    end
  end)
  local ran, result, fault = pcall(tool.run, params.arguments, tool.async and done or nil)
  if not ran then
    done(nil, result or "it failed")
  elseif not tool.async then
    done(result, fault)
  end
end

return M
