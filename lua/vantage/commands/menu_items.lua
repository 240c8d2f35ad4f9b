-- What `:VantageMenu` lists, in order. To add an item, add a row to the table at the end.

---What the user is doing when the menu opens.
---@class vantage.MenuContext
---@field in_file boolean Whether the current buffer is an ordinary one, and not the chat or an answer.
---@field chat vantage.Chat? Nil until the chat is first used.

---@class vantage.MenuItem
---@field [1] string|false The name of a function in `list.lua`, or false if only `chat_key` does this.
---@field [2] string The label.
---@field when? fun(context: vantage.MenuContext): any Whether the item is listed. By default it always is.
---@field chat_key? string The name in `ui.chat.keymaps` of a key that does the same.

---@param context vantage.MenuContext
local function in_file(context)
  return context.in_file
end

local function has_approval()
  return package.loaded["vantage.approvals"] and require("vantage.approvals").count() > 0
end

---@param context vantage.MenuContext
local function is_busy(context)
  local has_request = package.loaded["vantage.prompts.request"] and next(require("vantage.prompts.request").running)
  return has_request or context.chat and context.chat.conversation:is_busy()
end

---@param context vantage.MenuContext
local function has_conversation(context)
  return context.chat and context.chat.conversation.session
end

---@param context vantage.MenuContext
local function has_no_conversation(context)
  return not has_conversation(context)
end

---@param context vantage.MenuContext
local function has_plan(context)
  return context.chat and context.chat.conversation.reminders.has_plan
end

---@param context vantage.MenuContext
local function has_jobs(context)
  return context.chat and #context.chat.conversation.reminders.running_jobs > 0
end

local function file_has_hunks()
  return vim.b.vantage_hunks
end

local function is_on_hunk()
  local cursor = vim.fn.line(".")
  return vim.b.vantage_hunks
    and vim.iter(require("vantage.changes.marks").get(vim.api.nvim_get_current_buf())):any(function(hunk)
      local first = math.min(hunk.line, vim.fn.line("$"))
      return first <= cursor and cursor < first + math.max(hunk.count, 1)
    end)
end

local function has_hunks()
  return package.loaded["vantage.changes.pending"] and require("vantage.changes.pending").has_any()
end

---@param context vantage.MenuContext
local function can_undo(context)
  return not is_busy(context) and (#require("vantage.daemon.runs").editing > 0 or has_conversation(context))
end

---@param context vantage.MenuContext
local function chat_has_hunks(context)
  local summary = context.chat and context.chat.conversation.summary.latest
  return summary and #summary.pending > 0
end

local function can_redo()
  return #require("vantage.daemon.runs").undone > 0
end

local function is_on_thread()
  local namespace = vim.api.nvim_get_namespaces()["vantage.threads"]
  local position = { vim.fn.line(".") - 1, 0 }
  return namespace and #vim.api.nvim_buf_get_extmarks(0, namespace, position, position, { overlap = true }) > 0
end

local function has_threads()
  return package.loaded["vantage.threads"]
end

local function is_on_finding()
  local namespace = vim.api.nvim_get_namespaces()["vantage.findings"]
  return namespace and #vim.diagnostic.get(0, { namespace = namespace, lnum = vim.fn.line(".") - 1 }) > 0
end

---@param context vantage.MenuContext
local function is_outside_chat(context)
  return not (context.chat and context.chat:has_cursor())
end

---@param context vantage.MenuContext
local function is_chat_visible(context)
  return context.chat and context.chat:is_visible()
end

-- stylua: ignore
---@type vantage.MenuItem[]
return {
  { "answer", "Answer the waiting call", when = has_approval },
  { "cancel", "Stop the run", when = is_busy, chat_key = "cancel" },
  { "plan", "Edit and approve the plan", when = has_plan, chat_key = "edit_plan" },
  { "jobs", "Show or stop the background jobs", when = has_jobs, chat_key = "jobs" },
  { "accept", "Accept this hunk", when = is_on_hunk },
  { "reject", "Reject this hunk", when = is_on_hunk },
  { "next_hunk", "Go to the next hunk", when = file_has_hunks },
  { "accept_all", "Accept this file's hunks", when = file_has_hunks },
  { "changes", "Review the pending hunks", when = has_hunks, chat_key = "review" },
  { false, "Accept all of the chat's hunks", when = chat_has_hunks, chat_key = "accept_all" },
  { "undo", "Undo the last run", when = can_undo, chat_key = "undo" },
  { "redo", "Redo the run", when = can_redo },
  { "fix_finding", "Apply this finding's fix", when = is_on_finding },
  { "dismiss_finding", "Dismiss this finding", when = is_on_finding },
  { "thread_open", "Open this thread", when = is_on_thread },
  { "sidebar", "Show or hide the threads", when = has_threads },
  { "chat", "Go to the chat", when = is_outside_chat },
  { "toggle", "Hide the chat", when = is_chat_visible, chat_key = "close" },
  { "new_chat", "Start a new conversation", when = has_conversation, chat_key = "new" },
  { "explain", "Explain this code", when = in_file },
  { "question", "Ask about this code", when = in_file },
  { "edit", "Change this code", when = in_file },
  { "review", "Review the uncommitted changes" },
  { "actions", "Run an action" },
  { "sessions", "Open an earlier conversation", chat_key = "sessions" },
  { "board", "Show what every conversation is doing" },
  { "model", "Choose the model" },
  { "login", "Log in to a provider", when = has_no_conversation },
}
