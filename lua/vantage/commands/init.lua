-- The Ex commands and <Plug> maps. Each calls the Lua function of the same name, which loads its feature on first use.
local M = {}

---@class (partial) vantage.CommandOpts
---@field range? integer How many line numbers were given. Without it, `line1` alone makes a range.
---@field line1? integer
---@field line2? integer
---@field args? string
---@field runtime? vantage.Runtime
---@field callback? fun(err: string?, result: vantage.Result?) Takes the place of the answer float.

---@class vantage.CommandGroup
---@field commands table<string, [string, vim.api.keyset.user_command]> By Lua function.
---@field plugs? table<string, [string, string]> By Lua function: the name in `<Plug>(...)`, and a description.
---@field operators? table<string, [string, string]> Likewise, for maps that take a motion or a selection.

---@type vantage.CommandGroup[]
local groups = {
  require("vantage.commands.acp"),
  require("vantage.commands.actions"),
  require("vantage.commands.adjacent"),
  require("vantage.commands.audit"),
  require("vantage.commands.changes"),
  require("vantage.commands.chat"),
  require("vantage.commands.history"),
  require("vantage.commands.install"),
  require("vantage.commands.mcp"),
  require("vantage.commands.prompts"),
  require("vantage.commands.review"),
  require("vantage.commands.work"),
}

local all = {} ---@type string[]
---@type { all: string[], [string]: string }
M.names = { all = all }
for _, group in ipairs(groups) do
  for action, command in pairs(group.commands) do
    M.names[action] = command[1]
    table.insert(all, command[1])
  end
end
table.sort(all)

function M.register()
  for _, group in ipairs(groups) do
    for action, command in pairs(group.commands) do
      vim.api.nvim_create_user_command(command[1], function(opts)
        require("vantage")[action](opts)
      end, command[2])
    end
    for action, plug in pairs(group.plugs or {}) do
      vim.keymap.set("n", ("<Plug>(%s)"):format(plug[1]), function()
        require("vantage")[action]()
      end, { desc = plug[2] })
    end
    for action, plug in pairs(group.operators or {}) do
      vim.keymap.set({ "n", "x" }, ("<Plug>(%s)"):format(plug[1]), function()
        return require("vantage.chat.operator").begin(action)
      end, { desc = plug[2], expr = true })
    end
  end
  vim.keymap.set({ "n", "x" }, "<Plug>(vantage-execute-", function()
    return require("vantage.chat.operator").begin_action()
  end, { desc = "Run the action that the rest of the name says on lines", expr = true })
end

return M
