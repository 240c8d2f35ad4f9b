-- The chat's `/` commands. Any other `/word` is an action's, or for the daemon to know or refuse.
local actions = require("vantage.chat.keymaps")

local M = {}

---@alias vantage.SlashCommand { about: string, run: fun(chat: vantage.Chat, args: string) }

---@param about string
---@param module string A module in this folder.
---@param name string The function in that module which implements the Ex command.
---@return vantage.SlashCommand
local function ex_command(about, module, name)
  local function run(_, args)
    require("vantage.chat." .. module)[name]({ args = vim.trim(args), range = 0 })
  end
  return { about = about, run = run }
end

---@type table<string, vantage.SlashCommand?>
M.commands = {
  new = {
    about = "start a new conversation",
    run = function(_, args)
      require("vantage.chat").start({ args = args, range = 0 })
    end,
  },
  usage = {
    about = "show tokens and cost",
    run = function(_, args)
      require("vantage.models.usage").show({ args = vim.trim(args) })
    end,
  },
  model = ex_command("choose the model", "model", "choose"),
  add = ex_command("add a file to the next prompt", "add", "run"),
  undo = ex_command("take back the last run and its edits", "undo", "undo"),
  redo = ex_command("take back the last undo", "undo", "redo"),
  compact = ex_command("replace the history with a summary", "compact", "compact"),
  clear = ex_command("take tool results out of the history", "compact", "clear"),
  todos = ex_command("show or hide the todos", "work.todos", "show"),
  tasks = ex_command("show or hide the sub-agents", "work.tasks", "show"),
  save = ex_command("export the conversation", "sessions.files", "save"),
  rename = ex_command("give the conversation a title", "sessions.manage", "rename_current"),
  plan = {
    about = "turn plan mode on or off; with a prompt, plan that",
    run = function(chat, args)
      if args == "" then
        return actions.plan.run(chat)
      end
      chat.plan = true
      chat:enter(args)
    end,
  },
}

for _, name in ipairs({ "approval", "branches", "debug", "drop", "fork", "help", "retry", "sessions" }) do
  M.commands[name] = actions[name]
end

local TAKES_TEXT =
  { new = true, model = true, add = true, usage = true, plan = true, compact = true, save = true, rename = true }

---Whether the text starts with a command's name, as "/help me with this" does, which is a prompt.
---@param text string
---@return boolean
function M.starts_like_one(text)
  return M.commands[text:match("^/(%S+)")] ~= nil
end

---@param chat vantage.Chat
---@param text string
---@return boolean was_command
function M.run(chat, text)
  local name, args = text:match("^/(%S+)%s*(.*)$")
  local command = M.commands[name]
  if not command or args ~= "" and not TAKES_TEXT[name] then
    return false
  end
  if args ~= "" then
    -- If it was meant as a prompt, it can be had again.
    require("vantage.prompts.history").record({
      kind = "chat",
      text = text,
      place = require("vantage.editor.scope").place(),
    })
  end
  command.run(chat, args)
  return true
end

return M
