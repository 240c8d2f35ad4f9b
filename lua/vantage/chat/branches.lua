-- Retries, edits and forks of a conversation. They never lose a message or change a file.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local navigate = require("vantage.chat.navigate")
local notify = require("vantage.ui.notify")

local M = {}

---@alias vantage.Branch { head: string, prompt: string, current: boolean }

local NO_PROMPT = "This conversation has no prompt yet."

---Returns the prompt at or above the cursor. In the input, returns the last prompt.
---@param chat vantage.Chat
---@return vantage.Entry?
local function prompt_entry(chat)
  local part = navigate.parts_above(chat):find(function(candidate)
    return candidate.prompt ~= nil
  end)
  return part and part.prompt
end

---Rebuilds a message that another editor sent. Its entry does not hold images, so they are left out.
---@param entry vantage.Entry
---@return vantage.Message
local function rebuilt(entry)
  local message = { prompt = "", added = {}, mentioned = {} }
  for _, block in ipairs(entry.content) do
    if block.type == "text" and message.prompt == "" then
      message.prompt = block.text
    elseif block.label then
      table.insert(
        message.added,
        { label = block.label, context = { type = "text", label = block.label, text = block.text } }
      )
    elseif block.name then
      notify.info(chunks.line(block.name) .. " is not attached again. Add it with :VantageAdd.")
    end
  end
  return message
end

---@param chat vantage.Chat
---@param resume fun(message: vantage.Message, run: string) Runs once the conversation has been moved back to before
---that message.
local function rewind(chat, resume)
  local entry = prompt_entry(chat)
  if not entry then
    return notify.info(NO_PROMPT)
  end
  chat.conversation:move_head({ before = entry.run }, function()
    resume(chat.sent[entry.run] or rebuilt(entry), entry.run)
  end)
end

---@param chat vantage.Chat
function M.retry(chat)
  rewind(chat, function(message)
    chat:send(message)
  end)
end

---@param chat vantage.Chat
function M.edit(chat)
  rewind(chat, function(message, run)
    for _, attachment in ipairs(message.added) do
      chat.attachments:add(attachment)
    end
    chat:panel():restore(message.prompt, chat.typed_commands[run])
    if chat:has_cursor() then
      chat:show():focus()
    end
  end)
end

---Copies the conversation into a new chat. In the transcript, the copy ends with the answer at the cursor.
---@param chat vantage.Chat
function M.fork(chat)
  local session = chat.conversation.session
  local entry = prompt_entry(chat)
  if not session then
    return notify.info(NO_PROMPT)
  end
  local body = entry and { at = entry.id } or vim.empty_dict()
  client.request_once(
    { method = "POST", path = "/v1/sessions/" .. session .. "/fork", body = body },
    function(problem, copy)
      if problem then
        return notify.error(problem.detail)
      end
      local had_cursor = chat:has_cursor()
      local panel = require("vantage.chat").resume(copy, true)
      if had_cursor then
        panel:focus()
      end
    end
  )
end

---@param chat vantage.Chat
---@param use fun(branches: vantage.Branch[], current: integer?) Runs only if there is another branch to go to.
local function with_branches(chat, use)
  local session = chat.conversation.session
  if not session then
    return notify.info(NO_PROMPT)
  end
  client.request({ method = "GET", path = "/v1/sessions/" .. session .. "/branches" }, function(problem, branches)
    if problem then
      return notify.error(problem.detail)
    end
    local current ---@type integer?
    for index, branch in ipairs(branches.items) do
      current = branch.current and index or current
    end
    if #branches.items == (current and 1 or 0) then
      return notify.info("This conversation has no other branch.")
    end
    -- The default picker blocks, so it opens outside the socket's message handler.
    vim.schedule(function()
      if chat.conversation.session == session then
        use(branches.items, current)
      end
    end)
  end)
end

---@param chat vantage.Chat
---@param by 1|-1
function M.step(chat, by)
  with_branches(chat, function(branches, current)
    local index = current and (current - 1 + by) % #branches + 1 or #branches
    chat.conversation:move_head({ to = branches[index].head }, function()
      notify.info(("Branch %d of %d."):format(index, #branches))
    end)
  end)
end

---@param chat vantage.Chat
function M.pick(chat)
  with_branches(chat, function(branches)
    local conversation = chat.conversation
    local labels = {}
    for index, branch in ipairs(branches) do
      labels[branch] = ("%d. %s%s"):format(
        index,
        chunks.line(branch.prompt:sub(1, 400), 70),
        branch.current and " (shown)" or ""
      )
    end
    vim.ui.select(branches, {
      prompt = "Branches",
      kind = "vantage.branch",
      format_item = function(branch)
        return labels[branch]
      end,
    }, function(branch)
      if branch then
        conversation:move_head({ to = branch.head })
      end
    end)
  end)
end

return M
