-- The options of `setup()`. The plugin's own options are checked here. All others go to the daemon, which checks them.

---@class (partial) VantageConfig
---@field daemon? { command?: string|string[] }
---@field ui? vantage.UiConfig
---@field [string] any Any setting of `config.toml`.

---@class (partial) vantage.UiConfig
---@field keybind_hints? boolean

---The plugin's own options are fields of this module. Each has its default unless a valid value was given.
---@class vantage.Settings
---@field set fun(config: VantageConfig)
---@field setup table<string, any> The settings that go to the daemon.
---@field problems string[]
---@field [string] any
local M = {}

local FEATURES = { "actions", "agents", "changes", "chat", "explain", "keymaps", "prompts", "review", "threads" }
---The daemon has no settings under these keys, so an unknown key below one of them is a mistake.
local ONLY_LUA = { ui = true, cli = true, daemon = true, composition = true, monitor = true, last_turn = true }

local given = {} ---@type VantageConfig
local resolved ---@type table<string, any>?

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

---@return table schema Nested tables whose leaves are options.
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
local function to_json_value(value, path, problems)
  if type(value) == "function" then
    table.insert(problems, ("`%s` cannot be a function"):format(path))
    return nil
  elseif type(value) ~= "table" then
    return value
  end
  local copy = {}
  for key, child in pairs(value) do
    copy[key] = to_json_value(child, path .. "." .. key, problems)
  end
  return next(copy) and copy or nil
end

---@param node table
---@param value any
---@return boolean
local function is_valid(node, value)
  if node.accepts then
    return node.accepts(value)
  end
  return type(value) == "table"
end

---@param node table An option, or a table of further nodes.
---@param value any
---@param path string
---@param problems string[]
---@return any own The plugin's options: the given value where it is valid, and the default elsewhere.
---@return table? rest The settings that go to the daemon.
local function split(node, value, path, problems)
  if value ~= nil and not is_valid(node, value) then
    table.insert(problems, ("`%s` must be %s"):format(path, node.expected or "a table"))
    value = nil
  end
  if node.accepts then
    if value == nil then
      return node.default
    end
    return value
  end
  local own = {}
  local rest = {}
  local prefix = path == "" and "" or path .. "."
  for key, child in pairs(node) do
    own[key], rest[key] = split(child, (value or {})[key], prefix .. key, problems)
  end
  for key, child in pairs(value or {}) do
    if not node[key] and ONLY_LUA[path:match("^[^.]*")] then
      table.insert(problems, ("`%s` is not an option"):format(prefix .. key))
    elseif path == "" and key == "defaults" then
      table.insert(problems, "`defaults` is an option of sia.nvim. Move its keys to the top level")
    elseif not node[key] then
      rest[key] = to_json_value(child, prefix .. key, problems)
    end
  end
  return own, next(rest) and rest or nil
end

---@return table<string, any>
local function resolve()
  if not resolved then
    local problems = {}
    local own, rest = split(build_schema(), given, "", problems)
    table.sort(problems)
    own.setup = rest or vim.empty_dict()
    own.problems = problems
    resolved = own
  end
  return resolved
end

---Replaces the options. They are checked when one is first read.
---@param config VantageConfig
function M.set(config)
  vim.validate("config", config, "table")
  given = config
  resolved = nil
end

return setmetatable(M, {
  __index = function(_, key)
    return resolve()[key]
  end,
})
