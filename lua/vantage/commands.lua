-- The Ex commands. Each calls the Lua function of the same name, which loads its feature on first use.
local M = {}

---@class vantage.CommandOpts
---@field range? integer How many line numbers were given. Without it, `line1` alone makes a range.
---@field line1? integer
---@field line2? integer
---@field args? string
---@field runtime? vantage.Runtime
---@field callback? fun(err: string?, result: vantage.Result?) Takes the place of the answer float.

---@param lead string
---@param line string
---@param position integer
---@return string[]
local function complete_runtime(lead, line, position)
  if not line:sub(1, position):match("^.-Vantage%a*%s+%S*$") then
    return {}
  end
  return vim.tbl_filter(function(choice)
    return vim.startswith(choice, lead)
  end, { "runtime=agent", "runtime=completion" })
end

---@type table<string, [string, vim.api.keyset.user_command]>
local commands = {
  chat = { "Vantage", { desc = "Open the chat, and send a prompt", nargs = "*", range = true } },
  new_chat = { "VantageNew", { desc = "Start a new chat", nargs = "*", range = true } },
  sessions = { "VantageSessions", { desc = "Pick a stored conversation; with !, of any workspace", bang = true } },
  explain = { "VantageExplain", { desc = "Explain code", nargs = "*", range = true, complete = complete_runtime } },
  question = { "VantageQuestion", { desc = "Ask about code", nargs = "*", range = true, complete = complete_runtime } },
  cancel = { "VantageCancel", { desc = "Stop the answers under way", bar = true } },
  health = { "VantageHealth", { desc = "Check the daemon, the settings and the model", bar = true } },
}

local all = {} ---@type string[]
---@type { all: string[], [string]: string }
M.names = { all = all }
for action, command in pairs(commands) do
  M.names[action] = command[1]
  table.insert(all, command[1])
end
table.sort(all)

function M.register()
  for action, command in pairs(commands) do
    vim.api.nvim_create_user_command(command[1], function(opts)
      require("vantage")[action](opts)
    end, command[2])
  end
end

return M
