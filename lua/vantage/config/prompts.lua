-- The options for composing prompts, their history, and monitor mode.
local option = require("vantage.config.option")

---@class (partial) vantage.UiConfig
---@field prompt? { keymaps?: table<"submit"|"cancel"|"close"|"toggle_runtime", vantage.Keys> }

return {
  ui = {
    prompt = {
      keymaps = {
        submit = option.keys("<CR>"),
        cancel = option.keys("<Esc>"),
        close = option.keys("q"),
        toggle_runtime = option.keys("<C-r>"),
      },
    },
  },
}
