-- The options of the chat.
local option = require("vantage.config.option")

---@class (partial) vantage.UiConfig
---@field chat? vantage.ChatConfig

---@class vantage.ChatConfig
---@field position? "auto"|"left"|"right"|"above"|"below"
---@field width? number
---@field height? number
---@field keymaps? table<"submit"|"cancel"|"close"|"new"|"sessions"|"paste", vantage.Keys>
---@field show_stats? boolean
---@field render_stats? fun(win: integer, stats: vantage.Stats)

return {
  ui = {
    chat = {
      position = option.choice("auto", "left", "right", "above", "below"),
      width = option.size(0.4),
      height = option.size(0.5),
      show_stats = option.flag(true),
      render_stats = option.callback(),
      keymaps = {
        submit = option.keys("<CR>"),
        cancel = option.keys("<C-c>"),
        close = option.keys("q"),
        new = option.keys("gN"),
        sessions = option.keys("gS"),
        paste = option.keys("gP"),
      },
    },
  },
}
