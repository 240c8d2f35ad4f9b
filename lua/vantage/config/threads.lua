-- The options of threads.
local option = require("vantage.config.option")

---@class (partial) vantage.UiConfig
---@field threads? vantage.ThreadsConfig

---@class vantage.ThreadsConfig
---@field sign? string One or two cells wide.
---@field height? number The thread window's height: a fraction of the editor, or cells if above 1.
---@field width? number The sidebar's width.
---@field keymaps? table<string, vantage.Keys>

---@param value any
---@return boolean
local function is_sign(value)
  return type(value) == "string" and not value:find("%c") and vim.list_contains({ 1, 2 }, vim.api.nvim_strwidth(value))
end

return {
  ui = {
    threads = {
      sign = { default = "▍", accepts = is_sign, expected = "a text that is one or two cells wide" },
      height = option.size(0.35),
      width = option.size(44),
      keymaps = {
        open = option.keys({ "<CR>", "gd" }),
        reply = option.keys("r"),
        request = option.keys("R"),
        resolve = option.keys("x"),
        dismiss = option.keys("D"),
        fix = option.keys("A"),
        send = option.keys("S"),
        conversation = option.keys("o"),
        cancel = option.keys("C"),
        close = option.keys("q"),
      },
    },
  },
}
