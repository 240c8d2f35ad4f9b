-- `setup()`'s options. Those about drawing are checked here; all others go to the daemon, which checks them.

---@class (partial) VantageConfig
---@field daemon? { command?: string|string[] }
---@field ui? vantage.UiConfig
---@field [string] any Any setting of `config.toml`.

---@class (partial) vantage.UiConfig
---@field keybind_hints? boolean

---Lua's options under their own names, each with its default unless a valid value was given.
---@class vantage.Settings
---@field set fun(config: VantageConfig)
---@field setup table<string, any> The daemon's share.
---@field problems string[]
---@field [string] any
local M = {}

local FEATURES = { "actions", "agents", "changes", "chat", "explain", "prompts", "review" }
---The daemon knows nothing under these keys, so an unknown one there is a mistake.
local ONLY_LUA = { ui = true, cli = true, daemon = true, composition = true, monitor = true, last_turn = true }

local given = {} ---@type VantageConfig
local settled ---@type table<string, any>?

---@param schema table
---@param part table
local function extend(schema, part)
  for key, node in pairs(part) do
    if schema[key] then
      extend(schema[key], node)
    else
      schema[key] = node
    end
  end
end

---@return table schema Options, in tables to any depth.
local function build_schema()
  local option = require("vantage.config.option")
  local schema = { daemon = { command = option.command() }, ui = { keybind_hints = option.flag(true) } }
  for _, feature in ipairs(FEATURES) do
    extend(schema, vim.deepcopy(require("vantage.config." .. feature)))
  end
  return schema
end

---Copies a value without its empty tables, which JSON would turn into lists.
---@param value any
---@param path string
---@param problems string[]
---@return any
local function portable(value, path, problems)
  if type(value) == "function" then
    table.insert(problems, ("`%s` cannot be a function"):format(path))
    return nil
  elseif type(value) ~= "table" then
    return value
  end
  local copy = {}
  for key, child in pairs(value) do
    copy[key] = portable(child, path .. "." .. key, problems)
  end
  return next(copy) and copy or nil
end

---@param node table An option, or a table of nodes.
---@param value any
---@param path string
---@param problems string[]
---@return any own What was given where it is valid, and the default elsewhere.
---@return table? rest What is the daemon's.
local function split(node, value, path, problems)
  if value ~= nil and not (node.accepts and node.accepts(value) or not node.accepts and type(value) == "table") then
    table.insert(problems, ("`%s` must be %s"):format(path, node.expected or "a table"))
    value = nil
  end
  if node.accepts then
    if value == nil then
      return node.default
    end
    return value
  end
  local own, rest, prefix = {}, {}, path == "" and "" or path .. "."
  for key, child in pairs(node) do
    own[key], rest[key] = split(child, (value or {})[key], prefix .. key, problems)
  end
  for key, child in pairs(value or {}) do
    if not node[key] and ONLY_LUA[path:match("^[^.]*")] then
      table.insert(problems, ("`%s` is not an option"):format(prefix .. key))
    elseif path == "" and key == "defaults" then
      table.insert(problems, "`defaults` is sia.nvim's: here its keys stand at the top")
    elseif not node[key] then
      rest[key] = portable(child, prefix .. key, problems)
    end
  end
  return own, next(rest) and rest or nil
end

---@return table<string, any>
local function settle()
  if not settled then
    local problems = {}
    local own, rest = split(build_schema(), given, "", problems)
    table.sort(problems)
    own.setup, own.problems = rest or vim.empty_dict(), problems
    settled = own
  end
  return settled
end

---Replaces the options. They are checked when one is first read.
---@param config VantageConfig
function M.set(config)
  vim.validate("config", config, "table")
  given, settled = config, nil
end

return setmetatable(M, {
  __index = function(_, key)
    return settle()[key]
  end,
})
