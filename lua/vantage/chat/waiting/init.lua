-- Shows the approval that a chat's run waits for at the end of the transcript, and takes the user's answer in the chat.
local Part = require("vantage.ui.stream.part")
local answer_keys = require("vantage.chat.waiting.answer_keys")
local client = require("vantage.daemon.client")
local keys = require("vantage.ui.keys")
local layout = require("vantage.chat.layout")
local notify = require("vantage.ui.notify")
local part = require("vantage.chat.waiting.part")
local window = require("vantage.ui.window")

local api = vim.api

---Keys answer only after this delay. An earlier key was pressed before the user could read the approval.
local GRACE_MS = 400

---@class vantage.Waiting
---@field approval vantage.Approval
---@field transcript vantage.Transcript
---@field takes_reply boolean False while the input holds text that the user began before the approval appeared.
---@field private chat vantage.Chat
---@field private answers vantage.InPlaceAnswer[]
---@field private part vantage.WaitingPart
---@field private drawn table What `part` was built for.
---@field package accepts_keys boolean
---@field private group integer
---@field private unbinders table<integer, fun()?> By buffer.
---@field private height_restorers fun()[] The latest comes first.
local Waiting = {}
Waiting.__index = Waiting

---@param chat vantage.Chat
---@param approval vantage.Approval
---@param transcript vantage.Transcript
---@return vantage.Waiting
function Waiting.open(chat, approval, transcript)
  local self = setmetatable({
    chat = chat,
    approval = approval,
    transcript = transcript,
    takes_reply = chat:panel():draft() == "",
    accepts_keys = false,
    unbinders = {},
    height_restorers = {},
    group = api.nvim_create_augroup("vantage.waiting." .. transcript.document.buf, {}),
  }, Waiting)
  self.answers = part.answers(approval, function(decision, reason)
    self:decide(decision, reason)
  end)
  self:draw()
  api.nvim_create_autocmd("WinResized", {
    group = self.group,
    callback = function()
      self:update()
    end,
  })
  api.nvim_create_autocmd("CursorMoved", {
    group = self.group,
    buffer = transcript.document.buf,
    callback = function()
      self:follow_user()
    end,
  })
  api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "ModeChanged" }, {
    group = self.group,
    callback = function()
      self:follow_user()
    end,
  })
  -- During `WinEnter`, a new window still shows the previous window's buffer, and would be mistaken for the input.
  api.nvim_create_autocmd("WinEnter", {
    group = self.group,
    callback = vim.schedule_wrap(function()
      if chat.waiting == self then
        self:follow_user()
      end
    end),
  })
  vim.defer_fn(function()
    if chat.waiting == self then
      self.accepts_keys = true
      self:follow_user()
    end
  end, GRACE_MS)
  return self
end

---@private
---@return { state: vantage.WaitingState, width: integer?, height: integer? } measures What the part depends on.
function Waiting:measure()
  local conversation = self.chat.conversation
  local win = window.showing(self.transcript.document.buf)
  local info = win and vim.fn.getwininfo(win)[1]
  return {
    state = { waiting = #conversation.approvals, queued = conversation:queued_count() },
    width = info and info.width - info.textoff,
    -- The transcript ends with a blank line.
    height = win and vim.fn.winheight(win) - 1,
  }
end

---Draws the approval. If it is taller than the window, the window grows, and the approval is shortened if need be.
---@param keeps_height boolean?
function Waiting:draw(keeps_height)
  local state = self:measure().state
  self.part = part.build(self.approval, self.answers, state)
  self.transcript:set_temporary("approval", self.part)
  local win = window.showing(self.transcript.document.buf)
  local restore = win and not keeps_height and layout.make_room(win, Part.head_row(self.part))
  if restore then
    table.insert(self.height_restorers, 1, restore)
  end
  self.drawn = self:measure()
  if win and api.nvim_win_text_height(win, { start_row = Part.head_row(self.part) }).all > vim.fn.winheight(win) then
    self.part = part.build(self.approval, self.answers, state, self.drawn)
    self.transcript:set_temporary("approval", self.part)
  end
  self.transcript.document:fill_windows()
end

---Draws the approval again if the window's size, or the number of approvals or queued prompts, has changed.
function Waiting:update()
  local now = self:measure()
  if self.transcript == self.chat.conversation:transcript() and not vim.deep_equal(now, self.drawn) then
    self:draw(vim.deep_equal(now.state, self.drawn.state))
  end
end

---Sends the answer of a key. If the user has scrolled away from the approval, the key shows the approval instead.
---@package
---@param decision vantage.Decision
---@param reason string?
function Waiting:decide(decision, reason)
  local win = window.showing(self.transcript.document.buf)
  if not win or vim.fn.line("w$", win) <= Part.head_row(self.part) then
    self.chat:show():follow()
  elseif self.accepts_keys then
    require("vantage.approvals").decider(self.approval)(decision, reason)
  end
end

function Waiting:close()
  self.accepts_keys = false
  api.nvim_del_augroup_by_id(self.group)
  for _, unbind in pairs(self.unbinders) do
    unbind()
  end
  for _, restore in ipairs(self.height_restorers) do
    restore()
  end
  if self.transcript == self.chat.conversation:transcript() then
    self.transcript:set_temporary("approval")
    self.transcript.document:fill_windows()
  end
end

---@package
---@return boolean is_on_answers Whether the cursor is in the transcript, on an answer's row or below.
function Waiting:is_on_answers()
  return api.nvim_get_current_buf() == self.transcript.document.buf
    and vim.fn.line(".") >= Part.rows_row(self.part) + self.part.first_answer
end

---@private
---@param buf integer
---@param applies fun(): boolean Whether the keys should answer in this buffer now.
function Waiting:map_keys(buf, applies)
  local unbind = self.unbinders[buf]
  if self.accepts_keys and applies() then
    self.unbinders[buf] = unbind or answer_keys.bind(buf, self.answers, applies)
  elseif unbind then
    unbind()
    self.unbinders[buf] = nil
  end
end

---Maps or unmaps the keys as the user types and moves, and updates the hints above the input.
---@package
function Waiting:follow_user()
  local panel = self.chat:panel()
  local function is_empty()
    return panel.input > 0 and answer_keys.is_empty(panel.input)
  end
  self.takes_reply = self.takes_reply or is_empty()
  self:map_keys(panel.input, is_empty)
  self:map_keys(self.transcript.document.buf, function()
    return self:is_on_answers()
  end)
  panel:label()
end

---@param panel vantage.Panel
---@return string? keys Neovim's own keys that move the cursor into the chat. Nil if it is not in this tab page.
local function keys_to_chat(panel)
  local input_win = window.showing(panel.input)
  if not input_win then
    return nil
  end
  for _, direction in ipairs({ "l", "j", "h", "k" }) do
    local buf = vim.fn.winbufnr(vim.fn.winnr(direction))
    if buf == panel.transcript or buf == panel.input then
      return "<C-w>" .. direction
    end
  end
  return vim.fn.win_id2win(input_win) .. "<C-w>w"
end

---@param binding vantage.Binding
---@param changes { label: string?, keys: vantage.Keys? }
---@return vantage.Binding
local function changed(binding, changes)
  return vim.tbl_extend("force", binding, changes)
end

---@param bindings table<string, vantage.Binding> The chat's keys.
---@return vantage.Binding[] hints The keys that answer from where the user is.
function Waiting:hints(bindings)
  local panel = self.chat:panel()
  local is_empty = panel:draft() == ""
  local key_hints = { self.answers[1], self.answers[#self.answers], bindings.cancel }
  local deny = changed(bindings.steer, { label = "deny with this reason" })
  local queue = changed(bindings.submit, { label = "queue" })
  if not self.chat:has_cursor() then
    local own_key = keys.global_key("n", { ["<Plug>(vantage-answer)"] = true })
    local move = not own_key and keys_to_chat(panel)
    local label = move and "go here to answer" or "answer"
    return { changed(bindings.submit, { label = label, keys = own_key or move or ":VantageAnswer" }) }
  elseif self:is_on_answers() then
    return key_hints
  elseif api.nvim_get_current_buf() == panel.transcript then
    return { changed(bindings.open, { label = "go to the answers", keys = "G" }), bindings.cancel }
  elseif self.approval.choices then
    return { self.takes_reply and changed(bindings.submit, { label = "answer" }) or queue, bindings.cancel }
  elseif not is_empty then
    -- One word, such as "yes", may be an answer.
    local may_answer = self.takes_reply and not panel:draft():find("%s")
    return { deny, may_answer and changed(bindings.submit, { label = "send" }) or queue }
  elseif api.nvim_get_mode().mode:find("^i") then
    local allow = vim.iter(keys.list(self.answers[1].keys)):find(function(key)
      return not answer_keys.types_text(key)
    end)
    return {
      changed(self.answers[1], { keys = allow or false }),
      changed(bindings.submit, { label = "or type a key, then" }),
    }
  end
  return key_hints
end

---Text that the user began before the approval appeared can only be the reason for a denial.
---@param is_reason boolean?
---@return boolean
function Waiting:may_take_reply(is_reason)
  return self.takes_reply or is_reason == true and self.accepts_keys and not self.approval.choices
end

---Lets the daemon decide whether typed text answers the approval.
---@param text string
---@param is_reason boolean? Any text that is no other answer denies the call, with the text as the reason.
---@param send_as_prompt fun() Runs if the text is no answer.
function Waiting:reply(text, is_reason, send_as_prompt)
  if not self.takes_reply then
    return require("vantage.approvals").decider(self.approval)("deny", text)
  end
  -- In Insert mode, the key of an answer is typed as text. The daemon reads the numbers and words of a question's choices.
  local choices = self.approval.choices
  local skip = { choices and not vim.list_contains(choices, text) and self.answers[#self.answers] or nil }
  local answer = vim.iter(choices and skip or self.answers):find(function(candidate)
    return vim.list_contains(keys.list(candidate.keys), text)
  end)
  if answer and self.accepts_keys then
    return answer.action()
  end
  local path = "/v1/approvals/" .. self.approval.id .. "/reply"
  local request = { method = "POST", path = path, body = { text = text, other_text_denies = is_reason } }
  client.request_once(request, function(problem, outcome)
    if problem then
      self.chat:panel():restore(text)
      notify.error(problem.detail)
    elseif not outcome.decision then
      send_as_prompt()
    end
  end)
end

return Waiting
