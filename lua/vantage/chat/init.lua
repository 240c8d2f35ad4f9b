-- Keeps the list of this Neovim's chats, and decides which chat a command acts on.
local Chat = require("vantage.chat.chat")
local client = require("vantage.daemon.client")
local scope = require("vantage.editor.scope")

local M = {}

---@class vantage.ChatOpts: vantage.CommandOpts
---@field bang? boolean
---@field position? vantage.Position Overrides `ui.chat.position`.
---@field smods? { tab: integer }

local chats = { Chat.new() } ---@type vantage.Chat[] The most recently used chat comes first.
local chosen_model ---@type string? The model that `:VantageModel` chose.
local has_opened = false

---@param test fun(chat: vantage.Chat): boolean
---@return vantage.Chat? chat The first chat that passes the test. It becomes the most recently used.
local function find_and_use(test)
  for index, chat in ipairs(chats) do
    if test(chat) then
      table.insert(chats, 1, table.remove(chats, index))
      return chat
    end
  end
end

---Returns the chat that has the cursor. Otherwise returns the most recently used chat, preferring the visible ones.
---@return vantage.Chat
function M.current()
  return #chats > 1 and (find_and_use(Chat.has_cursor) or find_and_use(Chat.is_visible)) or chats[1]
end

---Creates a chat with its own windows. Hides a floating chat, and discards hidden chats that hold nothing unsent.
---@return vantage.Chat
local function add_chat()
  local current = M.current()
  if current:is_visible() and current:where() == "float" then
    current:panel():hide()
  end
  chats = vim.tbl_filter(function(chat)
    return not chat:discard_if_unused()
  end, chats)
  table.insert(chats, 1, Chat.new())
  return chats[1]
end

---@param chat vantage.Chat
---@param opts vantage.ChatOpts
local function open(chat, opts)
  if opts.position then
    chat.position = opts.position
  elseif opts.smods and opts.smods.tab >= 0 then
    chat.position = "tab"
  end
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

---When the chat is first opened, shows the workspace's chat that still works or waits after its editor has quit.
---@param chat vantage.Chat
local function resume_unattended(chat)
  local conversation = chat.conversation
  local function is_unused()
    return chat.conversation == conversation and not conversation.session and not conversation:is_busy()
  end
  if has_opened or not is_unused() then
    return
  end
  has_opened = true
  -- A failure is not shown. The first prompt would fail in the same way, and say why.
  client.request({ method = "GET", path = "/v1/unattended", query = scope.place() }, function(problem, page)
    if not problem and page.items[1] and is_unused() and chat:is_visible() then
      chat:switch(page.items[1])
      chat:show()
    end
  end)
end

---Shows the chat. Sends the prompt if there is one, and otherwise moves the cursor to the input.
---@param opts vantage.ChatOpts
function M.open(opts)
  local chat = M.current()
  open(chat, opts)
  if vim.trim(opts.args or "") == "" then
    resume_unattended(chat)
  end
end

---Gives a chat a new conversation.
---@param chat vantage.Chat
function M.renew(chat)
  chat:switch(nil)
  if chosen_model then
    chat.conversation:use_model(chosen_model)
  end
end

---@param opts vantage.ChatOpts With `bang`, a second chat opens and the current chat stays.
function M.start(opts)
  local chat = opts.bang and add_chat() or M.current()
  has_opened = true
  M.renew(chat)
  open(chat, opts)
end

---@return vantage.Chat[] chats The chats that have a conversation or a window, most recently used first.
function M.in_use()
  return vim.tbl_filter(function(chat)
    return chat.conversation.session ~= nil or chat:is_visible()
  end, chats)
end

---Moves the cursor to a chat's input.
---@param chat vantage.Chat
function M.show(chat)
  find_and_use(function(candidate)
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
    M.open({ position = opts.position, smods = opts.smods, range = 0 })
  end
end

---@param session vantage.Session
---@param beside? boolean Opens a second chat, and keeps the current one.
---@return vantage.Panel
function M.resume(session, beside)
  local chat = find_and_use(function(candidate)
    return candidate.conversation.session == session.id
  end)
  if not chat then
    local current = M.current()
    chat = beside and add_chat() or current
    chat.position = current.position
    chat:switch(session)
  end
  return chat:show()
end

---Attaches something to the next prompt. The chat opens to show it, unless the chat would cover the code.
---@param attachment vantage.Attachment
function M.add(attachment)
  local chat = M.current()
  chat.attachments:add(attachment)
  if chat:is_visible() or not chat:covers_code() then
    chat:show()
  else
    require("vantage.ui.notify").info(attachment.label .. " will be sent with the next prompt.")
  end
end

---Sets the model of the current conversation and of new ones.
---@param name string
function M.use_model(name)
  chosen_model = name
  M.current().conversation:use_model(name)
end

---@return string? name The model that `:VantageModel` chose.
function M.chosen_model()
  return chosen_model
end

---@return vantage.ChatStatus
function M.status()
  return M.current():status()
end

---@return string? id The session of the current chat. Nil until its first prompt.
function M.session()
  return M.current().conversation.session
end

---Puts a prompt back in the input, and opens no window.
---@param text string
function M.restore_prompt(text)
  M.current():panel():restore(text)
end

---@param text string? `nil` takes the last undone prompt out of the input again.
function M.offer_undone_prompt(text)
  M.current():panel():offer_undone(text)
end

---@param done vantage.OnCancelled
function M.cancel(done)
  M.current().conversation:cancel(done)
end

return M
