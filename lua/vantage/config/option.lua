-- Constructors for the kinds of option that the other files in this folder use.
local M = {}

---@alias vantage.Keys string|string[]|false

---An option has a default, a test for a value, and a description of the values that pass the test.
---@alias vantage.Option { default: any, accepts: (fun(value: any): boolean), expected: string }

---@param default boolean
---@return vantage.Option
function M.flag(default)
  local function accepts(value)
    return type(value) == "boolean"
  end
  return { default = default, accepts = accepts, expected = "true or false" }
end

---@param default number
---@return vantage.Option
function M.size(default)
  local function accepts(value)
    return type(value) == "number" and value > 0
  end
  return { default = default, accepts = accepts, expected = "a number above 0" }
end

---@param ... string The allowed values. The first is the default.
---@return vantage.Option
function M.choice(...)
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

---@param default string|string[]
---@return vantage.Option
function M.keys(default)
  local function accepts(value)
    return value == false or is_words(value)
  end
  return { default = default, accepts = accepts, expected = "a key, a list of keys or false" }
end

---@return vantage.Option
function M.command()
  return { accepts = is_words, expected = "a program, or a list of it and its arguments" }
end

---@param default? string
---@return vantage.Option
function M.text(default)
  return { default = default, accepts = is_word, expected = "a string that is not empty" }
end

---@return vantage.Option
function M.callback()
  return { accepts = vim.is_callable, expected = "a function" }
end

---@param default string
---@return vantage.Option
function M.border(default)
  local function accepts(value)
    return vim.islist(value)
      or vim.list_contains({ "none", "single", "double", "rounded", "solid", "shadow", "bold" }, value)
  end
  return { default = default, accepts = accepts, expected = "a border of nvim_open_win()" }
end

return M
