-- Tracks the tool calls that wait for approval, in all sessions. They wait in the daemon, so any client may answer
-- first.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local dialog = require("vantage.approvals.dialog")
local notifiers = require("vantage.approvals.notifiers")
local notify = require("vantage.ui.notify")
local runs = require("vantage.daemon.runs")

local api = vim.api
local M = { floating_notifier = notifiers.floating, winbar_notifier = notifiers.winbar }

---@class vantage.AnswerOpts
---@field first? boolean Takes the oldest of several, instead of offering a choice.
---@field reason? string For `decline`: the reason that the model gets.

local waiting = {} ---@type vantage.Approval[]
local prompted = {} ---@type table<string, true> The ids of the approvals that were shown to the user.
local notifier ---@type vantage.Notifier? Set while a notice is on screen.
local noticed ---@type vantage.Approval[]? The approvals that the notice is about.
local open ---@type { id: string, close: fun() }?

---@return { enable: boolean?, notifier: string|vantage.Notifier|nil }
local function async()
  local option = config.ui.approval.async
  return type(option) == "table" and option or { enable = option }
end

---@param approval vantage.Approval
---@return vantage.Decide
function M.decider(approval)
  return function(decision, reason)
    local body = { decision = decision, reason = reason and reason:match("%S") and reason or nil }
    client.request({ method = "POST", path = "/v1/approvals/" .. approval.id, body = body }, notify.if_problem)
  end
end

local function close_dialog()
  if open then
    open.close()
    open = nil
  end
end

---@param approval vantage.Approval
---@param opts { diff: boolean, unprompted: boolean? }
local function show(approval, opts)
  close_dialog()
  prompted[approval.id] = true
  open = { id = approval.id, close = dialog.open(approval, M.decider(approval), opts) }
end

---@param approval vantage.Approval
---@param unprompted? boolean
local function ask(approval, unprompted)
  if config.ui.approval.use_vim_ui then
    prompted[approval.id] = true
    dialog.select(approval, M.decider(approval))
  else
    show(approval, { diff = config.ui.approval.show_preview, unprompted = unprompted })
  end
end

---Shows the oldest approval of this Neovim's own runs. If the user is typing, it waits for Normal mode.
local function ask_at_once()
  local approval = waiting[1]
    and vim.iter(waiting):find(function(candidate)
      return runs.sessions[candidate.session] ~= nil
    end)
  if not approval or prompted[approval.id] then
    return
  elseif api.nvim_get_mode().mode == "n" and vim.fn.getcmdwintype() == "" then
    return ask(approval, true)
  end
  api.nvim_create_autocmd("ModeChanged", {
    group = api.nvim_create_augroup("vantage.approvals", {}),
    pattern = "*:n",
    once = true,
    callback = vim.schedule_wrap(ask_at_once),
  })
end

---@param approval vantage.Approval
---@return boolean
local function is_in_a_visible_chat(approval)
  return vim.iter(api.nvim_tabpage_list_wins(0)):any(function(win)
    return vim.b[api.nvim_win_get_buf(win)].vantage_session == approval.session
  end)
end

---Vantage's own notice leaves out what a chat on the screen shows. The user's notifier gets every approval.
local function update_notice()
  local chosen = async().notifier or "floating"
  local approvals = vim.tbl_filter(function(approval)
    return type(chosen) ~= "string" or not is_in_a_visible_chat(approval)
  end, waiting)
  if vim.deep_equal(approvals, noticed) then
    return
  end
  noticed = approvals
  local first = approvals[1]
  if first then
    notifier = notifier or type(chosen) == "string" and notifiers[chosen]() or chosen --[[@as vantage.Notifier]]
    notifier.show(first.conversation, first.title, #approvals, first.risk)
  elseif notifier then
    notifier.clear()
    notifier = nil
  end
end

---Updates the notice whenever a chat may have appeared or gone, for as long as an approval waits.
local function follow_chats()
  local group = api.nvim_create_augroup("vantage.approvals.notice", {})
  if #waiting > 0 then
    local callback = vim.schedule_wrap(update_notice)
    api.nvim_create_autocmd({ "BufWinEnter", "WinClosed", "TabEnter" }, { group = group, callback = callback })
    api.nvim_create_autocmd("User", { group = group, pattern = "VantageStatus", callback = callback })
  end
end

---@return integer count The number of approvals that wait, in all conversations.
function M.count()
  return #waiting
end

---@param approvals vantage.Approval[] All waiting approvals, oldest first.
function M.update(approvals)
  local ids = {}
  for _, approval in ipairs(approvals) do
    ids[approval.id] = true
  end
  waiting = approvals
  if open and not ids[open.id] then
    close_dialog()
  end
  prompted = #approvals > 0 and prompted or {}
  update_notice()
  follow_chats()
  api.nvim_exec_autocmds("User", { pattern = "VantageApprovals", modeline = false, data = { count = #approvals } })
  if async().enable == false then
    ask_at_once()
  end
end

---@param approvals vantage.Approval[]
---@param opts vantage.AnswerOpts?
---@param act fun(approval: vantage.Approval)
local function pick(approvals, opts, act)
  if #approvals == 0 then
    return notify.info("No tool call is waiting for approval.")
  elseif #approvals == 1 or opts and opts.first then
    return act(approvals[1])
  end
  vim.ui.select(approvals, {
    prompt = "Approvals",
    kind = "vantage_approvals",
    format_item = function(approval)
      return ("[%s] %s"):format(chunks.line(approval.conversation, 24), chunks.line(approval.title))
    end,
  }, function(approval)
    if approval then
      act(approval)
    end
  end)
end

---@param opts vantage.AnswerOpts?
---@param act fun(approval: vantage.Approval)
local function choose(opts, act)
  if #waiting > 0 then
    return pick(waiting, opts, act)
  end
  -- This Neovim may not be connected yet. An approval that the user has not seen is shown, and never answered directly.
  client.request({ method = "GET", path = "/v1/approvals" }, function(problem, approvals)
    if problem then
      return notify.error(problem.detail)
    end
    pick(approvals.items, opts, ask)
  end)
end

---@param opts? vantage.AnswerOpts
function M.prompt(opts)
  choose(opts, ask)
end

---Shows an approval with its diff, even if `show_preview` is off.
---@param approval vantage.Approval
function M.show_in_full(approval)
  show(approval, { diff = true })
end

---@param opts? vantage.AnswerOpts
function M.preview(opts)
  choose(opts, M.show_in_full)
end

---@param opts? vantage.AnswerOpts
function M.accept(opts)
  choose(opts, function(approval)
    if approval.choices then
      return ask(approval)
    end
    M.decider(approval)("allow")
  end)
end

---@param opts? vantage.AnswerOpts
function M.decline(opts)
  choose(opts, function(approval)
    M.decider(approval)("deny", opts and opts.reason)
  end)
end

---`:VantageAnswer[!] [prompt|accept|preview|decline [reason]]`
---@param opts { args: string?, bang: boolean? }
function M.answer(opts)
  local verb, reason = vim.trim(opts.args or ""):match("^(%S*)%s*(.*)$")
  local act = ({ [""] = M.prompt, prompt = M.prompt, accept = M.accept, decline = M.decline, preview = M.preview })[verb]
  if not act or reason ~= "" and verb ~= "decline" then
    return notify.error(":VantageAnswer takes prompt, accept, preview, or decline and a reason.")
  end
  act({ first = opts.bang, reason = reason })
end

return M
