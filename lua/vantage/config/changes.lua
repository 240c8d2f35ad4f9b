-- The options for hunks and approvals.
local option = require("vantage.config.option")

---@class (partial) vantage.UiConfig
---@field diff? vantage.DiffConfig
---@field approval? vantage.ApprovalConfig

---@class vantage.DiffConfig
---@field enable? boolean
---@field show_signs? boolean
---@field char_diff? boolean
---@field rewrite? "hunks"|"side_by_side"

---@class vantage.ApprovalConfig
---@field use_vim_ui? boolean
---@field show_preview? boolean
---@field async? boolean|{ enable?: boolean, notifier?: "floating"|"winbar"|vantage.Notifier }

---@param value any
---@return boolean
local function is_notifier(value)
  return value == "floating"
    or value == "winbar"
    or type(value) == "table" and vim.is_callable(value.show) and vim.is_callable(value.clear)
end

---@param value any
---@return boolean
local function is_async(value)
  if type(value) ~= "table" then
    return type(value) == "boolean"
  end
  return vim.iter(pairs(value)):all(function(key, field)
    if key == "enable" then
      return type(field) == "boolean"
    end
    return key == "notifier" and is_notifier(field)
  end)
end

return {
  ui = {
    diff = {
      enable = option.flag(true),
      show_signs = option.flag(true),
      char_diff = option.flag(true),
      rewrite = option.choice("hunks", "side_by_side"),
    },
    approval = {
      use_vim_ui = option.flag(false),
      show_preview = option.flag(true),
      async = {
        default = true,
        accepts = is_async,
        expected = 'true, false, or a table of `enable` and `notifier` ("floating", "winbar", or `show` and `clear`)',
      },
    },
  },
}
