-- Asks the daemon which action a prompt runs, runs that action's callbacks, and starts it in its mode.
local catalog = require("vantage.actions.catalog")
local notify = require("vantage.ui.notify")
local spec = require("vantage.actions.spec")
local target = require("vantage.actions.target")

local M = {}

---@class vantage.ActionCall
---@field prompt string
---@field ctx vantage.ActionContext
---@field mode "chat"|"insert"|"diff" The mode to use if the prompt names no action.
---@field chat? vantage.Chat The chat that the prompt was written for.
---@field selection? vantage.Attachment The chat's attachment that `ctx` was made from.
---@field steer? boolean
---@field send_plain fun() Sends the prompt unchanged, with no action from `setup()`.
---@field start_in_chat fun(run: vantage.ActionRun) Starts an action whose mode is `chat`.
---@field return_unsent? fun() Returns the prompt to the user, because it was not sent.

---@class vantage.ActionRun: vantage.ActionCall
---@field action vantage.ResolvedAction
---@field data table The action in the daemon's format.
---@field is_called boolean Whether the prompt starts with the action's name.
---@field choice vantage.ActionChoice
---@field default_action? vantage.ResolvedAction The action of the chat's other prompts, if `setup()` defines it.

local MODULES = { chat = "chat", insert = "inline", diff = "inline", hidden = "hidden" }

---@param call vantage.ActionCall
---@param message string
local function refuse(call, message)
  notify.error(message)
  if call.return_unsent then
    call.return_unsent()
  end
end

---@param run vantage.ActionRun
---@return string? why_not
local function prepare(run)
  local action = run.action
  local ctx = run.ctx
  local chat = run.chat
  local is_chat = (action.mode or "chat") == "chat"
  local is_follow_up = not run.is_called and chat ~= nil and chat.conversation.session ~= nil
  local has_mentions = run.choice.has_mentions or run.prompt:find("%s#%S")
  local is_attached = is_chat and chat and (#chat.attachments:all() > 0 or has_mentions)
  local why_unavailable = not is_follow_up and spec.why_unavailable(action, ctx)
  if why_unavailable then
    return why_unavailable
  elseif not is_follow_up and not is_attached then
    spec.capture(action, ctx)
    if action.range and ctx.mode ~= "v" then
      return "needs lines to work on. Select some, or give a range"
    end
  end
  run.data = spec.encode(action, ctx, is_follow_up)
end

---@param run vantage.ActionRun
local function start(run)
  local name = run.action.name
  local module = MODULES[run.action.mode or "chat"]
  local ran, why_not = pcall(target.within, run.ctx, function()
    return not module and "has a `mode` other than chat, insert, diff or hidden" or prepare(run)
  end)
  if not ran and why_not then
    return refuse(run, ("/%s failed: %s"):format(name, why_not))
  elseif why_not then
    return refuse(run, ("/%s %s."):format(name, why_not))
  elseif module == "chat" then
    return run.start_in_chat(run)
  elseif run.selection then
    run.chat.attachments:drop(run.selection)
  end
  require("vantage.actions." .. module).start(run)
end

---@param call vantage.ActionCall
---@param name string
local function ask_for_input(call, name)
  local release = target.pin(call.ctx)
  require("vantage.prompts.float").open({
    kind = "action",
    title = "/" .. name,
    on_submit = function(text)
      call.prompt = call.prompt .. " " .. text
      if release() then
        M.route(call)
      end
    end,
  })
end

---@param call vantage.ActionCall
function M.route(call)
  local release = target.pin(call.ctx)
  catalog.choose(call, function(problem, choice)
    if not release() then
      return refuse(call, "The buffer was closed, so the prompt was not sent.")
    elseif problem then
      return refuse(call, problem.detail)
    elseif choice.needs_input then
      return ask_for_input(call, choice.called.name)
    end
    local called = catalog.resolve(choice.called)
    local default_action = catalog.resolve(choice.default)
    if not called and not default_action then
      return call.send_plain()
    end
    start(vim.tbl_extend("error", call, {
      action = called or default_action,
      is_called = called ~= nil,
      default_action = default_action,
      choice = choice,
    }))
  end)
end

return M
