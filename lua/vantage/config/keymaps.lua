-- The `keymaps` option, which turns on a set of global keys.
local option = require("vantage.config.option")

---@class (partial) VantageConfig
---@field keymaps? boolean|table<string, vantage.Keys> See `:help vantage-keymaps`.

---@param value any
---@return boolean
local function accepts(value)
  if type(value) ~= "table" then
    return type(value) == "boolean"
  end
  return vim.iter(pairs(value)):all(function(name, keys)
    return type(name) == "string" and option.keys("").accepts(keys)
  end)
end

return {
  keymaps = { default = false, accepts = accepts, expected = "true, false, or a table of keys by function name" },
}
