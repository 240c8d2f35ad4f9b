-- The options of the chat.
local option = require("vantage.config.option")

---@class (partial) VantageConfig
---@field lua_tools? table<string, vantage.LuaTool>

---@class vantage.LuaTool
---@field description string
---@field run fun(arguments: table, done: fun(result: any, err: string?)?): any, string?
---@field parameters? table A JSON Schema.
---@field read_only? boolean Whether the tool changes nothing, and so needs no approval.
---@field async? boolean Whether the tool answers by calling `done`.

---@class (partial) vantage.UiConfig
---@field chat? vantage.ChatConfig

---@alias vantage.Position "auto"|"left"|"right"|"above"|"below"|"float"|"tab"|{ cmd: string }

---@class vantage.ChatConfig
---@field position? vantage.Position
---@field width? number
---@field height? number
---@field keymaps? table<string, vantage.Keys> See `:help vantage-chat-keys`.
---@field complete? boolean
---@field notify? boolean
---@field show_stats? boolean
---@field render_stats? fun(win: integer, stats: vantage.Stats)

---@param tools any
---@return boolean
local function are_tools(tools)
  return type(tools) == "table"
    and vim.iter(pairs(tools)):all(function(name, tool)
      return type(name) == "string"
        and type(tool) == "table"
        and type(tool.description) == "string"
        and vim.is_callable(tool.run)
    end)
end

return {
  lua_tools = { accepts = are_tools, expected = "a table of tools by name, each with a `description` and a `run`" },
  ui = {
    chat = {
      position = option.choice("auto", "left", "right", "above", "below", "float", "tab"),
      width = option.size(0.4),
      height = option.size(0.5),
      complete = option.flag(true),
      notify = option.flag(true),
      show_stats = option.flag(true),
      render_stats = option.callback(),
      keymaps = {
        submit = option.keys("<CR>"),
        steer = option.keys("<C-s>"),
        history_prev = option.keys("<Up>"),
        history_next = option.keys("<Down>"),
        cancel = option.keys("<C-c>"),
        close = option.keys("q"),
        help = option.keys("g?"),
        menu = option.keys("gM"),
        review = option.keys("gC"),
        accept_all = option.keys("gY"),
        undo = option.keys("gZ"),
        allow = option.keys({ "y", "<C-y>" }),
        allow_conversation = option.keys("E"),
        allow_always = option.keys("Y"),
        deny = option.keys("n"),
        show_call = option.keys("gV"),
        open = option.keys("<CR>"),
        new = option.keys("gN"),
        sessions = option.keys("gS"),
        paste = option.keys("gP"),
        drop = option.keys("gX"),
        approval = option.keys("gA"),
        plan = option.keys("gL"),
        approve_plan = option.keys("go"),
        edit_plan = option.keys("gW"),
        jobs = option.keys("gJ"),
        retry = option.keys("gR"),
        edit = option.keys("gE"),
        fork = option.keys("gF"),
        branches = option.keys("gB"),
        debug = option.keys("gD"),
        todos = option.keys("gO"),
        tasks = option.keys("gK"),
        write = option.keys({ "i", "a", "o", "I", "A" }),
        next_message = option.keys("]]"),
        previous_message = option.keys("[["),
        next_branch = option.keys("]b"),
        previous_branch = option.keys("[b"),
        yank = option.keys("gy"),
        apply = option.keys("ga"),
        open_file = option.keys("gf"),
      },
    },
  },
}
