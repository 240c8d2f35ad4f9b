-- The chat's `/` commands. Any other `/word` is an action's, or for the daemon to know or refuse.
local actions = require("vantage.chat.actions")

local M = {}

---@alias vantage.SlashCommand { about: string, run: fun(chat: vantage.Chat, args: string) }

---@param about string
---@param name string A function of the public API.
---@return vantage.SlashCommand
local function public(about, name)
  local function run(_, args)
    require("vantage")[name]({ args = args, range = 0 })
  end
  return { about = about, run = run }
end

---@type table<string, vantage.SlashCommand?>
M.commands = {
  new = public("start a new conversation", "new_chat"),
  model = public("choose the model", "model"),
  add = public("add a file to the next prompt", "add"),
  undo = public("take back the last run and its edits", "undo"),
  redo = public("take back the last undo", "redo"),
  usage = public("show tokens and cost", "usage"),
  compact = public("replace the history with a summary", "compact"),
  clear = public("take tool results out of the history", "clear"),
  todos = public("show or hide the todos", "todos"),
  tasks = public("show or hide the sub-agents", "tasks"),
  save = public("export the conversation", "save"),
  rename = public("give the conversation a title", "rename"),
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
