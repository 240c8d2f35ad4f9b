-- The chat's own slash commands. Any other `/word` is an action, or goes to the daemon, which may refuse it.
local keymaps = require("vantage.chat.keymaps")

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
  jobs = ex_command("show the background jobs", "work.jobs", "show"),
  save = ex_command("export the conversation", "sessions.files", "save"),
  rename = ex_command("give the conversation a title", "sessions.manage", "rename_current"),
  plan = {
    about = "turn plan mode on or off; with a prompt, plan that",
    run = function(chat, args)
      if args == "" then
        return keymaps.plan.run(chat)
      end
      chat.plan = true
      chat:enter(args)
    end,
  },
}

for _, name in ipairs({ "approval", "branches", "debug", "drop", "fork", "help", "menu", "retry", "sessions" }) do
  M.commands[name] = keymaps[name]
end

local TAKES_TEXT =
  { new = true, model = true, add = true, usage = true, plan = true, compact = true, save = true, rename = true }

---Whether the text starts with the name of a slash command. "/help me with this" does, although it is a prompt.
---@param text string
---@return boolean
function M.starts_with_command(text)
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
    -- The text is recorded, so that the user can recall it if it was meant as a prompt.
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
