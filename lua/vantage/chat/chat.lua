-- One chat: a panel, the conversation that it shows, and the attachments of the next prompt.
local Attachments = require("vantage.chat.attachments")
local Conversation = require("vantage.chat.conversation")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

---A prompt is recorded in the history after this delay, so that recording never delays the model.
local RECORD_AFTER_MS = 100

---@class vantage.ChatStatus
---@field title string
---@field model string?
---@field stats vantage.Stats
---@field busy boolean
---@field waiting boolean Whether a run waits for an approval or for the answer to a question.
---@field plan boolean
---@field approval vantage.ApprovalMode
---@field attached vantage.Attachment[] The attachments of the next prompt.

---@class vantage.PromptDraft
---@field prompt string
---@field steer? boolean
---@field code? vantage.Context The target of an action.
---@field args? table The `args` of the run.

---@class vantage.Message: vantage.PromptDraft
---@field added vantage.Attachment[]
---@field mentioned vantage.Attachment[] The attachments of the prompt's `#` mentions.

---@class vantage.Chat
---@field conversation vantage.Conversation
---@field attachments vantage.Attachments
---@field plan boolean Whether prompts run in the read-only plan mode.
---@field position vantage.Position? Overrides `ui.chat.position`.
---@field sent table<string, vantage.Message?> The sent messages by run id, so that one can be sent again.
---@field typed_commands table<string, true?> The ids of the runs that the user has typed as a `!command`.
---@field waiting vantage.Waiting? The approval that the transcript shows.
---@field private windows vantage.Panel?
local Chat = {}
Chat.__index = Chat

---@return vantage.Chat
function Chat.new()
  local self = setmetatable({}, Chat)
  self:switch(nil)
  return self
end

---@param session vantage.Session? Nil starts a new conversation.
function Chat:switch(session)
  local function on_status_change()
    self:on_status_change()
  end
  if self.conversation then
    self.conversation:detach()
  end
  -- Attachments that were added before the first prompt are kept for the next conversation.
  if not self.conversation or self.conversation.session then
    self.attachments = Attachments.new(on_status_change, function()
      return self:root()
    end)
  end
  -- A position that an action chose applies only to that action's conversation.
  self.position = type(self.position) == "string" and self.position or nil
  self.conversation = Conversation.new(on_status_change, session)
  self.plan = false
  self.sent = {}
  self.typed_commands = {}
  self:draw_approval()
end

---@return string workspace
function Chat:root()
  return self.conversation.root or scope.root()
end

---Shows the oldest approval that waits, in place of the one that is shown.
---@private
function Chat:draw_approval()
  local transcript = self.conversation:transcript()
  local approval = transcript and self.conversation.approvals[1]
  local shown = self.waiting
  if shown and not (approval and approval.id == shown.approval.id and transcript == shown.transcript) then
    self.waiting = nil
    shown:close()
  end
  if transcript and approval and not self.waiting then
    self.waiting = require("vantage.chat.waiting").open(self, approval, transcript)
  elseif self.waiting then
    self.waiting:update()
  end
end

---@private
function Chat:draw_summary()
  local transcript = self.conversation:transcript()
  if transcript then
    local rows = self.conversation.session and require("vantage.chat.summary.rows").of(self)
    transcript:set_temporary_rows("summary", rows or {})
  end
end

function Chat:on_status_change()
  self:draw_approval()
  self:draw_summary()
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
    waiting = #conversation.approvals > 0,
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
  local opened = panel:show(self:where())
  local document = self.conversation:document()
  if not document then
    self.conversation:attach(panel.transcript)
  elseif opened then
    document:add_window(opened)
    if self.waiting then
      self.waiting:draw()
    end
  end
  self.conversation:mark_read()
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
function Chat:discard_if_unused()
  return not self.conversation:is_busy()
    and #self.attachments:all() == 0
    and (not self.windows or self.windows:discard_if_unused())
end

---Handles what the user has written: a slash command, the answer to an approval, an action or a plain prompt.
---@param text string
---@param steer? boolean
---@param selection? vantage.Attachment The range of the Ex command that gave the text.
function Chat:enter(text, steer, selection)
  if text:find("^/") and require("vantage.chat.slash").run(self, text) then
    return
  elseif self.waiting and self.waiting:may_take_reply(steer) and not selection then
    return self.waiting:reply(text, steer, function()
      self:enter_prompt(text, steer)
    end)
  end
  self:enter_prompt(text, steer, selection)
end

---@package
---@param text string
---@param steer? boolean
---@param selection? vantage.Attachment
function Chat:enter_prompt(text, steer, selection)
  if text:find("^/") or config.actions then
    return require("vantage.chat.run_action").dispatch(self, text, steer, selection)
  end
  self:submit({ prompt = text, steer = steer })
end

---Makes a message from a draft, and moves the waiting attachments into it.
---@param draft vantage.PromptDraft
---@return vantage.Message? message Nil if a mention has nothing to attach. The user is told.
function Chat:complete(draft)
  local mentioned, err = Attachments.from_editor(draft.prompt)
  if err then
    self:show():restore(draft.prompt)
    return notify.error(err)
  end
  return vim.tbl_extend("error", draft, { added = self.attachments:take(), mentioned = mentioned })
end

---@param draft vantage.PromptDraft
function Chat:submit(draft)
  local message = self:complete(draft)
  if message then
    self:send(message)
  end
end

---@param message vantage.Message
---@return vantage.NewRun
function Chat:to_run(message)
  local context = {}
  local files = {}
  for _, attachment in ipairs(vim.list_extend(vim.list_slice(message.added), message.mentioned)) do
    table.insert(attachment.file and files or context, attachment.file or attachment.context)
  end
  if message.code or #message.added == #files then
    context[#context + 1] = message.code or scope.focus()
  end
  local args = message.args
  if message.prompt:find("^/") and require("vantage.chat.slash").starts_with_command(message.prompt) then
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
  local conversation = self.conversation
  local sent = self.sent
  local place = scope.place()
  conversation:submit(self:to_run(message), place, function(problem, accepted)
    if problem then
      return self:refused(message, conversation, problem)
    end
    sent[accepted.id] = message
    vim.defer_fn(function()
      require("vantage.prompts.history").record({ kind = "chat", text = message.prompt, place = place })
    end, RECORD_AFTER_MS)
  end)
  -- The windows open after the request is sent, so that the model can start sooner.
  self:show():follow()
end

---@private
---@param message vantage.Message
---@param conversation vantage.Conversation
---@param problem vantage.Problem
function Chat:refused(message, conversation, problem)
  self.attachments:return_unsent(message.added, problem)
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
