-- Declares the user's Lua tools to the daemon, and runs them when the daemon calls back.
local config = require("vantage.config")

local M = {}

local LISTS = { required = true, enum = true, default = true }

---The tools as they were last declared. A `setup()` during a run thus removes no tool from that run.
local declared = {} ---@type table<string, vantage.LuaTool?>

---Copies a JSON Schema, and marks its empty objects. Lua cannot tell `{}` from `[]`, but JSON Schema must.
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

---@return table[] tools The `tools` of a new run.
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
  local tool = declared[params.name]
  local answered = false
  if not tool then
    return fail(("This editor has no tool `%s`."):format(params.name))
  end
  -- Callbacks of `vim.system()` and `vim.uv` may not use the API.
  local done = vim.schedule_wrap(function(result, err)
    if answered then
      return
    end
    answered = true
    if err then
      fail(tostring(err))
    elseif result == nil then
      reply("Done.")
    else
      reply(type(result) == "string" and result or vim.inspect(result))
    end
  end)
  local ran, result, err = pcall(tool.run, params.arguments, tool.async and done or nil)
  if not ran then
    done(nil, result or "it failed")
  elseif not tool.async then
    done(result, err)
  end
end

return M
