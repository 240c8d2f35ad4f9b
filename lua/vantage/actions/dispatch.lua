-- Finds the action that a prompt means, runs its callbacks, and hands it to its mode.
local catalog = require("vantage.actions.catalog")
local notify = require("vantage.ui.notify")
local spec = require("vantage.actions.spec")
local target = require("vantage.actions.target")

local M = {}

---@class vantage.ActionCall
---@field prompt string
---@field ctx vantage.ActionContext
---@field mode "chat"|"insert"|"diff" That of a prompt that names no action.
---@field chat? vantage.Chat That it was written for.
---@field selection? vantage.Attachment Of that chat, which `ctx` stands for.
---@field steer? boolean
---@field plain fun() Sends it with no action of this editor's.
---@field start_in_chat fun(run: vantage.ActionRun) Starts an action whose mode is `chat`.
---@field give_back? fun() It was not sent.

---@class vantage.ActionRun: vantage.ActionCall
---@field action vantage.Known
---@field data table The action as the daemon has it.
---@field is_called boolean The prompt starts with its name.
---@field usual? vantage.Known What the chat's other prompts run, if this editor defines it.

local MODULES = { chat = "chat", insert = "inline", diff = "inline", hidden = "hidden" }

---@param call vantage.ActionCall
---@param message string
local function refuse(call, message)
  notify.error(message)
  if call.give_back then
    call.give_back()
  end
end

---@param run vantage.ActionRun
---@return string? why_not
local function prepare(run)
  local action, ctx, chat = run.action, run.ctx, run.chat
  local is_chat = (action.mode or "chat") == "chat"
  local is_follow_up = not run.is_called and chat ~= nil and chat.conversation.session ~= nil
  local is_attached = is_chat and chat and (#chat.attachments:all() > 0 or run.prompt:find("%s[@#]%S"))
  local obstacle = not is_follow_up and spec.obstacle(action, ctx)
  if obstacle then
    return obstacle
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
  local name, module = run.action.name, MODULES[run.action.mode or "chat"]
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

---@param run vantage.ActionRun
local function ask_for_input(run)
  local release = target.pin(run.ctx)
  require("vantage.prompts.float").open({
    kind = "action",
    title = "/" .. run.action.name,
    on_submit = function(text)
      run.prompt = run.prompt .. " " .. text
      if release() then
        start(run)
      end
    end,
  })
end

---@param call vantage.ActionCall
---@param list vantage.ActionList
---@return vantage.Known?
local function usual_of(call, list)
  local opening = call.mode == "chat" and catalog.find(list, list.opening)
  local is_standing = opening and (opening.mode or "chat") == "chat" and spec.is_standing(opening)
  local usual = is_standing and opening or catalog.find(list, list.defaults[call.mode])
  return usual and usual.is_own and usual.enabled ~= false and (usual.mode or "chat") == call.mode and usual or nil
end

---@param call vantage.ActionCall
function M.route(call)
  local release = target.pin(call.ctx)
  catalog.fetch(call.chat, function(problem, list)
    if not release() then
      return refuse(call, "Nothing was sent, since the buffer was closed.")
    elseif problem then
      return refuse(call, problem.detail)
    end
    local word, input = call.prompt:match("^/(%S+)%s*(.*)$")
    local called, usual = word and catalog.find(list, (word:gsub("[.,:;!?]+$", ""))), usual_of(call, list)
    if not called and not usual then
      return call.plain()
    end
    local run = vim.tbl_extend("error", call, { action = called or usual, is_called = called ~= nil, usual = usual })
    if called and input == "" and vim.list_contains({ "required", "require" }, called.input) then
      ask_for_input(run)
    else
      start(run)
    end
  end)
end

return M
