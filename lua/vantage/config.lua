-- `setup()`'s options. Those about drawing are checked here; all others go to the daemon, which checks them.
local M = {}

---@alias vantage.Keys string|string[]|false

---@class VantageConfig
---@field daemon? { command?: string|string[] }
---@field ui? vantage.UiConfig
---@field [string] any Any setting of `config.toml`.

---@class vantage.UiConfig
---@field keybind_hints? boolean
---@field output? vantage.OutputConfig
---@field prompt? { keymaps?: table<"submit"|"cancel"|"close"|"toggle_runtime", vantage.Keys> }
---@field chat? vantage.ChatConfig

---@class vantage.OutputConfig
---@field target? "popup"|"buffer"|"buffer_vsplit"
---@field width? number A fraction of the editor, or cells if above 1.
---@field height? number
---@field border? string|table
---@field wrap? boolean
---@field actions? table<"promote"|"promote_vsplit"|"close"|"cancel", vantage.Keys>

---@class vantage.ChatConfig
---@field position? "auto"|"left"|"right"|"above"|"below"
---@field width? number
---@field height? number
---@field keymaps? table<"submit"|"cancel"|"close"|"new"|"sessions", vantage.Keys>

---An option: its default, a test for a value, and what passes the test in words.
---@alias vantage.Option { default: any, accepts: (fun(value: any): boolean), expected: string }

---@param default boolean
---@return vantage.Option
local function flag(default)
  local function accepts(value)
    return type(value) == "boolean"
  end
  return { default = default, accepts = accepts, expected = "true or false" }
end

---@param default number
---@return vantage.Option
local function size(default)
  local function accepts(value)
    return type(value) == "number" and value > 0
  end
  return { default = default, accepts = accepts, expected = "a number above 0" }
end

---@param ... string The first is the default.
---@return vantage.Option
local function choice(...)
  local choices = { ... }
  local function accepts(value)
    return vim.list_contains(choices, value)
  end
  return { default = choices[1], accepts = accepts, expected = "one of " .. table.concat(choices, ", ") }
end

---@param value any
---@return boolean
local function is_word(value)
  return type(value) == "string" and value ~= ""
end

---@param value any
---@return boolean
local function is_words(value)
  return is_word(value) or vim.islist(value) and #value > 0 and vim.iter(value):all(is_word)
end

---@param default string
---@return vantage.Option
local function keys(default)
  local function accepts(value)
    return value == false or is_words(value)
  end
  return { default = default, accepts = accepts, expected = "a key, a list of keys or false" }
end

---@param value any
---@return boolean
local function is_border(value)
  return vim.islist(value)
    or vim.list_contains({ "none", "single", "double", "rounded", "solid", "shadow", "bold" }, value)
end

local schema = {
  daemon = { command = { accepts = is_words, expected = "a program, or a list of it and its arguments" } },
  ui = {
    keybind_hints = flag(true),
    output = {
      target = choice("popup", "buffer", "buffer_vsplit"),
      width = size(0.82),
      height = size(0.72),
      border = { default = "rounded", accepts = is_border, expected = "a border of nvim_open_win()" },
      wrap = flag(true),
      actions = {
        promote = keys('<leader>"'),
        promote_vsplit = keys("<leader>%"),
        close = keys("q"),
        cancel = keys("<C-c>"),
      },
    },
    prompt = {
      keymaps = { submit = keys("<CR>"), cancel = keys("<Esc>"), close = keys("q"), toggle_runtime = keys("<C-r>") },
    },
    chat = {
      position = choice("auto", "left", "right", "above", "below"),
      width = size(0.4),
      height = size(0.5),
      keymaps = {
        submit = keys("<CR>"),
        cancel = keys("<C-c>"),
        close = keys("q"),
        new = keys("gN"),
        sessions = keys("gS"),
      },
    },
  },
}

---@param node table An option, or a table of nodes.
---@param given any
---@param path string
---@return any value What was given where it is valid, and the default elsewhere.
local function resolve(node, given, path)
  local expected = node.expected or "a table"
  if given ~= nil and not (node.accepts and node.accepts(given) or not node.accepts and type(given) == "table") then
    table.insert(M.problems, ("`%s` must be %s"):format(path, expected))
    given = nil
  end
  if node.accepts then
    if given == nil then
      return node.default
    end
    return given
  end
  local resolved = {}
  for key, child in pairs(node) do
    resolved[key] = resolve(child, (given or {})[key], path .. "." .. key)
  end
  for key in pairs(given or {}) do
    if not node[key] then
      table.insert(M.problems, ("`%s.%s` is not an option"):format(path, key))
    end
  end
  return resolved
end

---Copies a value without its empty tables, which JSON would turn into lists.
---@param value any
---@param path string
---@return any
local function portable(value, path)
  if type(value) == "function" then
    table.insert(M.problems, ("`%s` cannot be a function"):format(path))
    return nil
  elseif type(value) ~= "table" then
    return value
  end
  local copy = {}
  for key, child in pairs(value) do
    copy[key] = portable(child, path .. "." .. key)
  end
  return next(copy) and copy or nil
end

---@param config VantageConfig
function M.set(config)
  vim.validate("config", config, "table")
  ---@type string[]
  M.problems = {}
  M.ui = resolve(schema.ui, config.ui, "ui")
  M.daemon = resolve(schema.daemon, config.daemon, "daemon")
  ---The daemon's share.
  ---@type table<string, any>
  M.setup = vim.empty_dict()
  for key, value in pairs(config) do
    if not schema[key] then
      M.setup[key] = portable(value, key)
    end
  end
  if #M.problems > 0 then
    table.sort(M.problems)
    require("vantage.ui.notify").error("setup(): " .. table.concat(M.problems, "; ") .. ". See :help vantage-setup")
  end
end

M.set({})

return M
