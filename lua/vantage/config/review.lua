-- The options of the review and learning commands.
local option = require("vantage.config.option")

---@class (partial) vantage.UiConfig
---@field output? vantage.OutputConfig

---@class vantage.OutputConfig
---@field target? "popup"|"buffer"|"buffer_vsplit"
---@field width? number A fraction of the editor, or cells if above 1.
---@field height? number
---@field border? string|table
---@field wrap? boolean
---@field actions? table<"promote"|"promote_vsplit"|"close"|"cancel", vantage.Keys>

return {
  ui = {
    output = {
      target = option.choice("popup", "buffer", "buffer_vsplit"),
      width = option.size(0.82),
      height = option.size(0.72),
      border = option.border("rounded"),
      wrap = option.flag(true),
      actions = {
        promote = option.keys('<leader>"'),
        promote_vsplit = option.keys("<leader>%"),
        close = option.keys("q"),
        cancel = option.keys("<C-c>"),
      },
    },
  },
}
