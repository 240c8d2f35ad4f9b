-- The chats of this editor, and which of them a command means.
local Chat = require("vantage.chat.chat")
local scope = require("vantage.editor.scope")

local M = {}

---@class vantage.ChatOpts: vantage.CommandOpts
---@field bang? boolean
---@field position? vantage.Position In place of `ui.chat.position`.
---@field smods? { tab: integer }

local chats = { Chat.new() } ---@type vantage.Chat[] The one last used comes first.
local chosen_model ---@type string? By `:VantageModel`.

---@param test fun(chat: vantage.Chat): boolean
---@return vantage.Chat? chat It is now the one last used.
local function bring_forward(test)
  for index, chat in ipairs(chats) do
    if test(chat) then
      table.insert(chats, 1, table.remove(chats, index))
      return chat
    end
  end
end

---The chat that has the cursor, else the last used of those in this tab page, else of all.
---@return vantage.Chat
function M.current()
  return #chats > 1 and (bring_forward(Chat.has_cursor) or bring_forward(Chat.is_visible)) or chats[1]
end

---Makes a chat with windows of its own. A float makes way, and hidden chats go if all that they hold is stored.
---@return vantage.Chat
local function another()
  local present = M.current()
  if present:is_visible() and present:where() == "float" then
    present:panel():hide()
  end
  chats = vim.tbl_filter(function(chat)
    return not chat:discard_if_spent()
  end, chats)
  table.insert(chats, 1, Chat.new())
  return chats[1]
end

---@param chat vantage.Chat
---@param opts vantage.ChatOpts
local function open(chat, opts)
  chat.position = opts.position or opts.smods and opts.smods.tab >= 0 and "tab" or chat.position
  local selection ---@type vantage.Attachment?
  if scope.lines(opts) ~= "cursor" then
    local context, label = scope.take_code(opts)
    selection = { context = context, label = label }
    chat.attachments:add(selection)
  end
  local prompt = vim.trim(opts.args or "")
  if prompt == "" then
    chat:show():focus()
  else
    chat:enter(prompt, nil, selection)
  end
end

---Shows the chat. With a prompt it sends that, and without one it moves the cursor to the input.
---@param opts vantage.ChatOpts
function M.open(opts)
  open(M.current(), opts)
end

---Gives a chat a new conversation.
---@param chat vantage.Chat
function M.renew(chat)
  chat:switch(nil)
  if chosen_model then
    chat.conversation:use_model(chosen_model)
  end
end

---@param opts vantage.ChatOpts With `bang`, the present chat stays as it is.
function M.start(opts)
  local chat = opts.bang and another() or M.current()
  M.renew(chat)
  open(chat, opts)
end

---@return vantage.Chat[] chats Those that have a conversation or a window, the last used first.
function M.in_use()
  return vim.tbl_filter(function(chat)
    return chat.conversation.session ~= nil or chat:is_visible()
  end, chats)
end

---Moves the cursor to a chat's input.
---@param chat vantage.Chat
function M.show(chat)
  bring_forward(function(candidate)
    return candidate == chat
  end)
  chat:show():focus()
end

---@param opts vantage.ChatOpts
function M.toggle(opts)
  local chat = M.current()
  if chat:is_visible() then
    chat:panel():hide()
  else
    open(chat, { position = opts.position, smods = opts.smods, range = 0 })
  end
end

---@param session vantage.Session
---@param beside? boolean The present chat stays as it is.
---@return vantage.Panel
function M.resume(session, beside)
  local chat = bring_forward(function(candidate)
    return candidate.conversation.session == session.id
  end)
  if not chat then
    local present = M.current()
    chat = beside and another() or present
    chat.position = present.position
    chat:switch(session)
  end
  return chat:show()
end

---Queues something for the next prompt, and shows that it waits, unless the chat would cover the code.
---@param attachment vantage.Attachment
function M.add(attachment)
  local chat = M.current()
  chat.attachments:add(attachment)
  if chat:is_visible() or not chat:covers_code() then
    chat:show()
  else
    require("vantage.ui.notify").info(attachment.label .. " goes with the next prompt.")
  end
end

---For this conversation and for new ones.
---@param name string
function M.use_model(name)
  chosen_model = name
  M.current().conversation:use_model(name)
end

---@return vantage.ChatStatus
function M.status()
  return M.current():status()
end

---@return string? id Of the conversation that the chat shows. A new one has none until its first prompt.
function M.session()
  return M.current().conversation.session
end

---Puts a prompt back in the input, and opens no window.
---@param text string
function M.restore_prompt(text)
  M.current():panel():restore(text)
end

---@param done vantage.OnCancelled
function M.cancel(done)
  M.current().conversation:cancel(done)
end

return M
