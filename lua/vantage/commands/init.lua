-- Turns the table in `list.lua` into Lua functions, Ex commands and <Plug> maps. A feature loads on its first use.

local list = require("vantage.commands.list")

local api = vim.api

local M = {}

---The options of a command or of its Lua function.
---@class (partial) vantage.CommandOpts
---@field range? integer How many line numbers were given. If it is nil, `line1` alone makes a range.
---@field line1? integer
---@field line2? integer
---@field args? string
---@field bang? boolean
---@field runtime? vantage.Runtime
---@field callback? fun(err: string?, result: vantage.Result?) Gets the result, in place of the answer float.

---The options as a module gets them: `args` is always set, and trimmed.
---@class vantage.Args: vantage.CommandOpts
---@field args string

---@param opts? string|vantage.CommandOpts A string is short for `{ args = string }`.
---@return vantage.Args
local function normalize(opts)
  if type(opts) ~= "table" then
    return { args = type(opts) == "string" and vim.trim(opts) or "" }
  end
  return vim.tbl_extend("force", opts, { args = vim.trim(opts.args or "") })
end

---The public Lua functions, by name.
---@type table<string, function>
M.functions = {}

local all_commands = {} ---@type string[]

---The Ex command of each function that has one, and the sorted list `all`.
---@type { all: string[], [string]: string }
M.names = { all = all_commands }

for name, entry in pairs(list) do
  M.functions[name] = function(...)
    local run = require("vantage." .. entry[1])[entry[2]]
    if entry.raw then
      return run(...)
    end
    return run(normalize(...))
  end
  M.names[name] = entry.command
  all_commands[#all_commands + 1] = entry.command
end
table.sort(all_commands)

---@param entry vantage.CommandEntry
---@param run function
local function create_command(entry, run)
  local complete = entry.complete ---@type string|vantage.Completer|nil
  if complete and complete ~= "file" then
    complete = function(...)
      return require("vantage.commands.complete")[entry.complete](...)
    end
  end
  api.nvim_create_user_command(entry.command, run, {
    desc = entry.desc,
    nargs = entry.nargs,
    range = entry.range,
    bang = entry.bang,
    bar = entry.bar,
    complete = complete,
  })
end

function M.register()
  for name, entry in pairs(list) do
    local run = M.functions[name]
    if entry.command then
      create_command(entry, run)
    end
    if entry.plug then
      vim.keymap.set("n", ("<Plug>(%s)"):format(entry.plug), run, { desc = entry.desc })
    end
    if entry.operator then
      vim.keymap.set({ "n", "x" }, ("<Plug>(%s)"):format(entry.operator), function()
        return require("vantage.commands.operator").begin(run)
      end, { desc = entry.desc, expr = true })
    end
  end
  vim.keymap.set({ "n", "x" }, "<Plug>(vantage-execute-", function()
    return require("vantage.commands.operator").begin_action(M.functions.action)
  end, { desc = "Run the action that the rest of the map's name gives", expr = true })
end

-- A script may call a function without having loaded the plugin file.
require("vantage.commands.events").register()

return M
