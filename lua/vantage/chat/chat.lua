-- One chat: a panel, the conversation that it shows, and what is to go with the next prompt.
local Attachments = require("vantage.chat.attachments")
local Conversation = require("vantage.chat.conversation")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

---The history is a convenience, so it waits until the model has been asked.
local RECORD_AFTER_MS = 100

---@class vantage.ChatStatus
---@field title string
---@field model string?
---@field stats vantage.Stats
---@field busy boolean
---@field plan boolean
---@field approval vantage.ApprovalMode
---@field attached vantage.Attachment[] What goes with the next prompt.

---@class vantage.Written
---@field prompt string
---@field steer? boolean
---@field code? vantage.Context What an action is aimed at.
---@field args? table For the request.

---@class vantage.Message: vantage.Written
---@field added vantage.Attachment[]
---@field mentioned vantage.Attachment[] What the prompt's own words stand for.

---@class vantage.Chat
---@field conversation vantage.Conversation
---@field attachments vantage.Attachments
---@field plan boolean Whether prompts run in the read-only plan mode.
---@field position vantage.Position? In place of `ui.chat.position`.
---@field sent table<string, vantage.Message?> By run, so that one can be sent again.
---@field private windows vantage.Panel?
local Chat = {}
Chat.__index = Chat

---@return vantage.Chat
function Chat.new()
  local self = setmetatable({}, Chat)
  self:switch(nil)
  return self
end

---@param session vantage.Session? Without it, a new conversation.
function Chat:switch(session)
  local function relabel()
    self:relabel()
  end
  if self.conversation then
    self.conversation:detach()
  end
  -- What was added while there was no conversation is for the next one.
  if not self.conversation or self.conversation.session then
    self.attachments = Attachments.new(relabel, function()
      return self:root()
    end)
  end
  -- An action's window is for its own conversation.
  self.position = type(self.position) == "string" and self.position or nil
  self.conversation, self.plan, self.sent = Conversation.new(relabel, session), false, {}
end

---@return string workspace
function Chat:root()
  return self.conversation.root or scope.root()
end

function Chat:relabel()
  if self.windows then
    self.windows:label()
  end
  vim.cmd.redrawstatus({ bang = true })
  vim.api.nvim_exec_autocmds("User", { pattern = "VantageStatus", modeline = false })
end

---@return vantage.ChatStatus
function Chat:status()
  local conversation = self.conversation
  local stats = conversation.stats:read(conversation.model)
  return {
    title = conversation.title,
    model = stats.left,
    stats = stats,
    busy = conversation:is_busy(),
    plan = self.plan,
    approval = conversation.approval,
    attached = self.attachments:all(),
  }
end

---@return vantage.Panel
function Chat:panel()
  self.windows = self.windows or require("vantage.chat.panel").new(self)
  return self.windows
end

---@return vantage.Panel
function Chat:show()
  local panel = self:panel()
  local opened, document = panel:show(self:where()), self.conversation:document()
  if not document then
    self.conversation:attach(panel.transcript)
  elseif opened then
    document:adopt(opened)
  end
  return panel
end

---@return vantage.Position
function Chat:where()
  return self.position or config.ui.chat.position
end

---@return boolean
function Chat:covers_code()
  return vim.list_contains({ "float", "tab" }, self:where())
end

---@return boolean
function Chat:is_visible()
  return self.windows ~= nil and self.windows:is_visible()
end

---@return boolean
function Chat:has_cursor()
  local buf = vim.api.nvim_get_current_buf()
  return self.windows ~= nil and (buf == self.windows.transcript or buf == self.windows.input)
end

---@return boolean discarded
function Chat:discard_if_spent()
  return not self.conversation:is_busy()
    and #self.attachments:all() == 0
    and (not self.windows or self.windows:discard_if_unused())
end

---Takes what the user has written: a `/` command, an action, or else a prompt.
---@param text string
---@param steer? boolean
---@param selection? vantage.Attachment The range of the command that gave the text.
function Chat:enter(text, steer, selection)
  local is_slashed = text:find("^/") ~= nil
  if is_slashed and require("vantage.chat.slash").run(self, text) then
    return
  elseif is_slashed or config.actions then
    return require("vantage.chat.run_action").dispatch(self, text, steer, selection)
  end
  self:submit({ prompt = text, steer = steer })
end

---Takes the attachments.
---@param draft vantage.Written
---@return vantage.Message? message Nothing if a word of it stands for nothing, which is reported.
function Chat:complete(draft)
  local mentioned, fault = self.attachments:mentioned_in(draft.prompt)
  if fault then
    self:show():restore(draft.prompt)
    return notify.error(fault)
  end
  return vim.tbl_extend("error", draft, { added = self.attachments:take(), mentioned = mentioned })
end

---@param draft vantage.Written
function Chat:submit(draft)
  local message = self:complete(draft)
  if message then
    self:send(message)
  end
end

---@param message vantage.Message
---@return vantage.NewRun
function Chat:run_of(message)
  local context, files = {}, {}
  for _, attachment in ipairs(vim.list_extend(vim.list_slice(message.added), message.mentioned)) do
    table.insert(attachment.file and files or context, attachment.file or attachment.context)
  end
  if message.code or #message.added == #files then
    context[#context + 1] = message.code or scope.focus()
  end
  local args = message.args
  if message.prompt:find("^/") and require("vantage.chat.slash").starts_like_one(message.prompt) then
    args = vim.tbl_extend("error", args or {}, { verbatim = true })
  end
  return {
    prompt = message.prompt,
    command = self.plan and "plan" or nil,
    args = args,
    context = context,
    attachments = files,
    steer = message.steer,
    tools = config.lua_tools and require("vantage.daemon.lua_tools").declare(),
  }
end

---@param message vantage.Message
function Chat:send(message)
  local conversation, sent, place = self.conversation, self.sent, scope.place()
  conversation:submit(self:run_of(message), place, function(problem, accepted)
    if problem then
      return self:refused(message, conversation, problem)
    end
    sent[accepted.id] = message
    vim.defer_fn(function()
      require("vantage.prompts.history").record({ kind = "chat", text = message.prompt, place = place })
    end, RECORD_AFTER_MS)
  end)
  -- The model can begin while the windows are drawn.
  self:show():follow()
end

---@private
---@param message vantage.Message
---@param conversation vantage.Conversation
---@param problem vantage.Problem
function Chat:refused(message, conversation, problem)
  self.attachments:give_back(message.added, problem)
  self:panel():restore(message.prompt)
  conversation:show_problem(problem)
  if not conversation:is_visible() then
    notify.error(problem.detail)
  end
  if problem.code == "no_model" then
    require("vantage.models.first_run").offer(function()
      if conversation == self.conversation then
        self:panel():submit()
      end
    end)
  end
end

return Chat
