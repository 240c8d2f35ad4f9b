-- Shows one approval or question in full, and takes the user's answer.
require("vantage.ui.diff_highlights")
local chunks = require("vantage.ui.chunks")
local dialog = require("vantage.ui.dialog")
local notifiers = require("vantage.approvals.notifiers")
local notify = require("vantage.ui.notify")

local M = {}

---@alias vantage.Decision "allow"|"conversation"|"always"|"deny"
---@alias vantage.Decide fun(decision: vantage.Decision, reason: string?)

---@class vantage.Reply
---@field key string?
---@field label string
---@field decision vantage.Decision
---@field meaning? string Says in full what the reply allows.
---@field text? string The text that the model gets.
---@field input_prompt? string If set, the user types the text, and this is the input's prompt.

local DIFF_GROUPS = { ["+"] = "VantageAdded", ["-"] = "VantageRemoved", ["@"] = "VantageMuted" }

---@param approval vantage.Approval
---@return vantage.Reply[]
function M.replies_to(approval)
  local replies = {}
  if approval.choices then
    for index, choice in ipairs(approval.choices) do
      replies[index] =
        { key = index <= 9 and tostring(index) or nil, label = choice, decision = "allow", text = choice }
    end
    table.insert(replies, { key = "r", label = "type an answer", decision = "allow", input_prompt = "Answer: " })
    table.insert(replies, { key = "n", label = "skip", decision = "deny" })
  else
    table.insert(replies, { key = "y", label = "allow", decision = "allow" })
    if approval.conversation_allows then
      local meaning = ("allow %s for this conversation"):format(approval.conversation_allows)
      table.insert(replies, { key = "c", label = "conversation", decision = "conversation", meaning = meaning })
    end
    if approval.rule then
      local meaning = ("always allow %s in this project"):format(approval.always_allows or approval.rule)
      table.insert(replies, { key = "A", label = "always", decision = "always", meaning = meaning })
    end
    table.insert(replies, { key = "n", label = "deny", decision = "deny" })
    table.insert(replies, {
      key = "r",
      label = "reason",
      meaning = "deny with a reason",
      decision = "deny",
      input_prompt = "Tell the model why: ",
    })
  end
  return replies
end

---@param reply vantage.Reply
---@param decide vantage.Decide
local function send_reply(reply, decide)
  if not reply.input_prompt then
    return decide(reply.decision, reply.text)
  end
  vim.ui.input({ prompt = reply.input_prompt }, function(text)
    if text and text:match("%S") then
      decide(reply.decision, text)
    end
  end)
end

---@param diff string A unified diff.
---@return vantage.DialogLine[] lines The diff without its first header, since the approval's title names that file.
function M.diff_lines(diff)
  local lines = {}
  for line in vim.gsplit(diff:gsub("^%-%-%- [^\n]*\n%+%+%+ [^\n]*\n", ""), "\r?\n", { trimempty = true }) do
    table.insert(lines, { line, DIFF_GROUPS[line:sub(1, 1)], true })
  end
  return lines
end

---@param approval vantage.Approval
---@param with_diff boolean
---@return vantage.DialogLine[]
local function describe(approval, with_diff)
  local lines = { { approval.title, notifiers.GROUPS[approval.risk] } } ---@type vantage.DialogLine[]
  if approval.choices then
    for index, choice in ipairs(approval.choices) do
      table.insert(lines, { ("%d. %s"):format(index, choice) })
    end
    return lines
  end
  local workspace = vim.fn.fnamemodify(approval.workspace, ":~")
  table.insert(lines, { ("In %s: %s"):format(workspace, approval.reason), "VantageMuted" })
  for _, reply in ipairs(M.replies_to(approval)) do
    if reply.meaning then
      table.insert(lines, { ("%s: %s"):format(reply.key, reply.meaning), "VantageMuted" })
    end
  end
  if approval.hint then
    table.insert(lines, { approval.hint, "VantageMuted" })
  end
  if with_diff and approval.diff then
    table.insert(lines, { "" })
    vim.list_extend(lines, M.diff_lines(approval.diff))
  end
  return lines
end

---@param approval vantage.Approval
---@param decide vantage.Decide
---@param opts { diff: boolean, unprompted: boolean? }
---@return fun() close
function M.open(approval, decide, opts)
  return dialog.open({
    title = (approval.choices and "Question · " or "Approve · ") .. approval.conversation,
    filetype = "vantage_approval",
    lines = describe(approval, opts.diff),
    unprompted = opts.unprompted,
    choices = vim.tbl_map(function(reply)
      local function action()
        send_reply(reply, decide)
      end
      return { keys = reply.key or false, label = reply.label, action = action, unlisted = reply.text ~= nil }
    end, M.replies_to(approval)),
  })
end

---Asks through `vim.ui.select`.
---@param approval vantage.Approval
---@param decide vantage.Decide
function M.select(approval, decide)
  if approval.hint then
    notify.info(approval.hint)
  end
  vim.ui.select(M.replies_to(approval), {
    prompt = chunks.line(approval.title),
    kind = "vantage_approval",
    format_item = function(reply)
      return chunks.line(reply.meaning or reply.label)
    end,
  }, function(reply)
    if reply then
      send_reply(reply, decide)
    end
  end)
end

return M
