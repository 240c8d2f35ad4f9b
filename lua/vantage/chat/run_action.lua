-- Runs actions in the chat: finds the action for a chat prompt, and starts an action whose mode is `chat`.
local chats = require("vantage.chat")
local spec = require("vantage.actions.spec")
local target = require("vantage.actions.target")
local window = require("vantage.ui.window")

local M = {}

---@param run vantage.ActionRun
---@param chat vantage.Chat
---@return vantage.Context? code The code to send with the prompt. Nil if the prompt needs none or has a selection.
local function code_of(run, chat)
  local is_follow_up = not run.is_called and chat.conversation.session
  if not is_follow_up and not run.selection and (run.ctx.mode == "v" or not vim.b[run.ctx.buf].vantage_buffer) then
    return (target.code(run.ctx))
  end
end

---@param run vantage.ActionRun
function M.start(run)
  local chat = run.chat or chats.current()
  local action = run.action
  local message = chat:complete({ prompt = run.prompt, steer = run.steer, code = code_of(run, chat) })
  if not message then
    return
  end
  local starts_conversation = run.choice.starts_conversation
  if action.is_from_setup then
    message.args = { action = run.data }
  elseif run.default_action and not starts_conversation then
    message.args = { action = spec.encode(run.default_action, run.ctx, true) }
  end
  if starts_conversation and (chat.conversation.session or chat.conversation:is_busy()) then
    chats.renew(chat)
  end
  local view = (run.is_called or not chat.conversation.session) and action.chat or {}
  if view.cmd then
    if chat:is_visible() then
      chat:panel():hide()
    end
    chat.position = { cmd = view.cmd }
  end
  chat:send(message)
  window.set(assert(window.showing(chat:panel().transcript)), view.wo or {})
end

---@param chat vantage.Chat
---@param prompt string
---@param steer boolean?
---@param selection vantage.Attachment? The range of the Ex command that gave the prompt. Nil if there was no range.
function M.dispatch(chat, prompt, steer, selection)
  local is_typed = not selection and chat:has_cursor()
  local attached = selection
    or is_typed and vim.iter(chat.attachments:all()):rfind(function(attachment)
      return attachment.context ~= nil and attachment.context.text ~= nil
    end)
    or nil
  local ctx = attached and target.of_code(attached.context)
  require("vantage.actions.dispatch").route({
    prompt = prompt,
    ctx = ctx or target.here({}),
    mode = "chat",
    chat = chat,
    selection = ctx and attached,
    steer = steer,
    start_in_chat = M.start,
    send_plain = function()
      chat:submit({ prompt = prompt, steer = steer })
    end,
    return_unsent = function()
      if selection then
        chat.attachments:drop(selection)
      end
      if is_typed or not prompt:find("^/%S*$") then
        chat:panel():restore(prompt)
      end
    end,
  })
end

return M
