-- The options of explanations, annotations and tours.
local option = require("vantage.config.option")

---@class (partial) vantage.UiConfig
---@field output? vantage.OutputConfig
---@field session_output? { refresh_ms?: number, keymaps?: table<"close"|"toggle_raw", vantage.Keys> }
---@field input? { provider?: "vim.ui.input"|"ui2", lens?: table, question?: table, edit?: table }
---@field diff_tour? { viewer?: "builtin"|"diffview", keymaps?: table<"next"|"prev"|"close"|"edit", vantage.Keys> }

---@class vantage.OutputConfig
---@field target? "popup"|"buffer"|"buffer_vsplit"
---@field width? number A fraction of the editor, or cells if above 1.
---@field height? number
---@field border? string|table
---@field wrap? boolean
---@field actions? table<"promote"|"promote_vsplit"|"close"|"cancel", vantage.Keys>

---@param prompt string
---@return vantage.Option option An option that holds the options for `vim.ui.input()`.
local function input(prompt)
  local function accepts(value)
    return type(value) == "table"
  end
  return { default = { prompt = prompt }, accepts = accepts, expected = "a table of options for vim.ui.input()" }
end

return {
  commands = { annotate = { waiting_message_ms = option.size(30000) } },
  ui = {
    input = {
      provider = option.choice("vim.ui.input", "ui2"),
      lens = input("Vantage lens: "),
      -- `question`, `edit` and `refresh_ms` have no effect. They are accepted so that a setup for vantage.nvim loads.
      question = input("Vantage question: "),
      edit = input("Vantage edit: "),
    },
    session_output = {
      refresh_ms = option.size(750),
      keymaps = { close = option.keys("q"), toggle_raw = option.keys("r") },
    },
    diff_tour = {
      viewer = option.choice("builtin", "diffview"),
      keymaps = {
        next = option.keys("]c"),
        prev = option.keys("[c"),
        close = option.keys("q"),
        edit = option.keys("gf"),
      },
    },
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
