-- Shows the approval that a chat's run waits for at the end of the transcript, and takes the user's answer in the chat.
local Part = require("vantage.ui.stream.part")
local client = require("vantage.daemon.client")
local input_keys = require("vantage.chat.waiting.input_keys")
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
---@field private part vantage.Part
---@field package accepts_keys boolean
---@field private group integer
---@field private unbind fun()?
---@field private restore_height fun()?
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
    group = api.nvim_create_augroup("vantage.waiting." .. transcript.document.buf, {}),
  }, Waiting)
  self.answers = part.answers(approval, function(decision, reason)
    self:decide(decision, reason)
  end)
  self.part = part.build(approval, self.answers)
  transcript:set_temporary("approval", self.part)
  self:make_room()
  api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "ModeChanged" }, {
    group = self.group,
    callback = function()
      self:follow_input()
    end,
  })
  -- During `WinEnter`, a new window still shows the previous window's buffer, and would be mistaken for the input.
  api.nvim_create_autocmd("WinEnter", {
    group = self.group,
    callback = vim.schedule_wrap(function()
      if chat.waiting == self then
        self:follow_input()
      end
    end),
  })
  vim.defer_fn(function()
    if chat.waiting == self then
      self.accepts_keys = true
      self:follow_input()
    end
  end, GRACE_MS)
  return self
end

function Waiting:make_room()
  local win = window.showing(self.transcript.document.buf)
  if win then
    self.restore_height = layout.make_room(win, Part.head_row(self.part))
    self.transcript.document:fill_windows()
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
  if self.unbind then
    self.unbind()
  end
  if self.restore_height then
    self.restore_height()
  end
  if self.transcript == self.chat.conversation:transcript() then
    self.transcript:set_temporary("approval")
    self.transcript.document:fill_windows()
  end
end

---Maps or unmaps the keys as the input empties or fills, and updates the hints above the input.
---@package
function Waiting:follow_input()
  local panel = self.chat:panel()
  local is_empty = panel.input > 0 and input_keys.is_empty(panel.input)
  self.takes_reply = self.takes_reply or is_empty
  if is_empty and self.accepts_keys then
    self.unbind = self.unbind or input_keys.bind(panel.input, self.answers)
  elseif self.unbind then
    self.unbind()
    self.unbind = nil
  end
  panel:label()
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
  if not self.chat:has_cursor() then
    local own_key = keys.global_key("n", { ["<Plug>(vantage-answer)"] = true })
    return { changed(bindings.submit, { label = "answer", keys = own_key or ":VantageAnswer" }) }
  elseif api.nvim_get_current_buf() == panel.transcript then
    return { changed(bindings.open, { label = "choose a row" }), bindings.cancel }
  elseif not self.takes_reply then
    return { changed(bindings.submit, { label = "queue" }), bindings.cancel }
  elseif self.approval.choices then
    return { changed(bindings.submit, { label = "answer" }), bindings.cancel }
  elseif not is_empty then
    return { changed(bindings.submit, { label = "send" }), changed(bindings.steer, { label = "deny with this reason" }) }
  elseif api.nvim_get_mode().mode:find("^i") then
    local allow = vim.iter(keys.list(self.answers[1].keys)):find(function(key)
      return not input_keys.types_text(key)
    end)
    return {
      changed(self.answers[1], { keys = allow or false }),
      changed(bindings.submit, { label = "or type a key, then" }),
    }
  end
  return { self.answers[1], self.answers[#self.answers], bindings.cancel }
end

---Lets the daemon decide whether typed text answers the approval.
---@param text string
---@param is_reason boolean? Any text that is no other answer denies the call, with the text as the reason.
---@param send_as_prompt fun() Runs if the text is no answer.
function Waiting:reply(text, is_reason, send_as_prompt)
  -- In Insert mode, the key of an answer is typed as text.
  local answer = vim.iter(self.approval.choices and {} or self.answers):find(function(candidate)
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
