-- What each key of the chat does, by its name in `ui.chat.keymaps`. A key loads its feature on first use.
local notify = require("vantage.ui.notify")

---@class vantage.ChatKey
---@field about string
---@field run fun(chat: vantage.Chat)
---@field only? "input"|"transcript" The one window that has the key. By default both have it.
---@field typing? boolean Whether the key also works in Insert mode.

local NEXT_MODE = { ask = "edits", edits = "auto", auto = "ask" }

---@param module string A module in this folder.
---@param name string
---@param argument? any
---@return fun(chat: vantage.Chat)
local function lazily(module, name, argument)
  return function(chat)
    require("vantage.chat." .. module)[name](chat, argument)
  end
end

---@param steer boolean
---@return fun(chat: vantage.Chat)
local function submit(steer)
  return function(chat)
    if vim.fn.pumvisible() == 0 or not require("vantage.chat.menu").close() then
      chat:panel():submit(steer)
    end
  end
end

---@type table<string, vantage.ChatKey>
return {
  submit = { about = "send; during a run, queue", only = "input", typing = true, run = submit(false) },
  steer = { about = "send, and steer the run at its next step", only = "input", typing = true, run = submit(true) },
  cancel = {
    about = "cancel the run and all that are queued",
    typing = true,
    run = function(chat)
      if not chat.conversation:is_busy() then
        vim.cmd.stopinsert()
      end
      chat.conversation:cancel(notify.if_problem)
    end,
  },
  close = {
    about = "hide the chat",
    run = function(chat)
      chat:panel():hide()
    end,
  },
  help = { about = "list the keys", run = lazily("help", "show") },
  menu = {
    about = "pick from what can be done now",
    run = function()
      vim.cmd.VantageMenu()
    end,
  },
  show_call = {
    about = "show the waiting call in full",
    run = function(chat)
      if not chat.waiting then
        return notify.info("No tool call is waiting for approval.")
      end
      require("vantage.approvals").show_in_full(chat.waiting.approval)
    end,
  },
  review = { about = "review the pending hunks", run = lazily("review", "list") },
  accept_all = { about = "accept the conversation's pending hunks", run = lazily("review", "accept_all") },
  undo = {
    about = "take back the last run and its edits",
    run = function()
      require("vantage.chat.undo").undo({ args = "" })
    end,
  },
  new = {
    about = "start a new conversation",
    run = function()
      require("vantage.chat").start({})
    end,
  },
  sessions = {
    about = "pick a stored conversation",
    run = function()
      require("vantage.chat.sessions.picker").pick({ args = "" })
    end,
  },
  paste = { about = "add the clipboard's image", run = lazily("add", "paste") },
  drop = { about = "list what is attached, and drop some", run = lazily("add", "drop") },
  approval = {
    about = "switch the approval mode: ask, edits, auto",
    run = function(chat)
      chat.conversation:use_approval(NEXT_MODE[chat.conversation.approval])
    end,
  },
  plan = {
    about = "turn plan mode on or off",
    run = function(chat)
      chat.plan = not chat.plan
      chat:on_status_change()
    end,
  },
  approve_plan = { about = "approve the plan, and start the work", run = lazily("work.plan", "approve") },
  edit_plan = { about = "edit the plan", run = lazily("work.plan", "edit") },
  jobs = { about = "show the background jobs", run = lazily("work.jobs", "show") },
  retry = { about = "have the prompt answered again", run = lazily("branches", "retry") },
  edit = { about = "edit the prompt, on a new branch", run = lazily("branches", "edit") },
  fork = { about = "copy the conversation into another chat", run = lazily("branches", "fork") },
  branches = { about = "pick a branch", run = lazily("branches", "pick") },
  debug = { about = "show the next request", run = lazily("debug", "show") },
  todos = {
    about = "show the todos",
    run = function()
      require("vantage.chat.work.todos").show({ args = "" })
    end,
  },
  tasks = {
    about = "show the sub-agents",
    run = function()
      require("vantage.chat.work.tasks").show({ args = "" })
    end,
  },
  write = {
    about = "write a prompt",
    only = "transcript",
    run = function(chat)
      chat:show():focus()
    end,
  },
  next_message = { about = "next message", only = "transcript", run = lazily("navigate", "jump", 1) },
  previous_message = { about = "previous message", only = "transcript", run = lazily("navigate", "jump", -1) },
  next_branch = { about = "next branch", only = "transcript", run = lazily("branches", "step", 1) },
  previous_branch = { about = "previous branch", only = "transcript", run = lazily("branches", "step", -1) },
  yank = { about = "yank the code block", only = "transcript", run = lazily("blocks", "yank") },
  apply = { about = "put the code block in your file", only = "transcript", run = lazily("blocks", "apply") },
  open = { about = "go to the change, or give the answer", only = "transcript", run = lazily("navigate", "open") },
  open_file = { about = "open the path:line", only = "transcript", run = lazily("navigate", "open_file") },
}
