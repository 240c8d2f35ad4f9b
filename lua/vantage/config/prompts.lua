-- The options for writing prompts and for monitor mode. The daemon checks `history`.
local option = require("vantage.config.option")

---@class (partial) VantageConfig
---@field composition? vantage.CompositionConfig
---@field history? { enabled?: boolean, limit?: integer, max_entry_bytes?: integer, path?: string }
---@field monitor? vantage.MonitorConfig
---@field last_turn? { path?: string }

---@class vantage.CompositionConfig
---@field on_send? fun(text: string): boolean? Returning false keeps the text in the composition.
---@field clear_on_send? boolean
---@field close_on_send? boolean
---@field separator? string

---@class vantage.MonitorConfig
---@field interval_ms? integer
---@field limit? integer
---@field self_write_grace_ms? integer
---@field poll_timeout_ms? integer
---@field warn_cooldown_ms? integer
---@field source? fun(root: string): vantage.MonitorSource
---@field render? fun(context: vantage.MonitorContext)
---@field on_stop? fun()

---@class (partial) vantage.UiConfig
---@field prompt? { keymaps?: table<"submit"|"cancel"|"close"|"toggle_runtime"|"history_prev"|"history_next", vantage.Keys> }
---@field composition? vantage.CompositionUiConfig

---@class vantage.CompositionUiConfig
---@field height? number A fraction of the editor, or rows if above 1.
---@field min_height? integer
---@field max_height? integer
---@field keymaps? table<"send"|"close"|"history_prev"|"history_next", vantage.Keys>

---@param default integer
---@return vantage.Option
local function milliseconds(default)
  local function accepts(value)
    return type(value) == "number" and value >= 0
  end
  return { default = default, accepts = accepts, expected = "a number, 0 or more" }
end

---`on_send` is checked when it is used. If a wrong value fell back to the default, the text would go to a model
---instead.
---@type vantage.Option
local destination = {
  accepts = function()
    return true
  end,
  expected = "a function",
}

return {
  composition = {
    on_send = destination,
    clear_on_send = option.flag(true),
    close_on_send = option.flag(true),
    separator = option.text("---"),
  },
  monitor = {
    interval_ms = option.size(1000),
    limit = option.size(50),
    self_write_grace_ms = milliseconds(2000),
    poll_timeout_ms = option.size(30000),
    warn_cooldown_ms = milliseconds(300000),
    source = option.callback(),
    render = option.callback(),
    on_stop = option.callback(),
  },
  last_turn = { path = option.text(".vantage/last-turn.md") },
  ui = {
    prompt = {
      keymaps = {
        submit = option.keys("<CR>"),
        cancel = option.keys("<Esc>"),
        close = option.keys("q"),
        toggle_runtime = option.keys("<C-r>"),
        history_prev = option.keys("<Up>"),
        history_next = option.keys("<Down>"),
      },
    },
    composition = {
      height = option.size(0.32),
      min_height = option.size(10),
      max_height = option.size(32),
      keymaps = {
        send = option.keys("<C-g>"),
        close = option.keys("q"),
        history_prev = option.keys("<Up>"),
        history_next = option.keys("<Down>"),
      },
    },
  },
}
