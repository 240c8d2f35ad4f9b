-- Builds the part of the transcript that shows a waiting call or a question, with one row for each answer.
local approvals = require("vantage.approvals")
local chunks = require("vantage.ui.chunks")
local config = require("vantage.config")
local dialog = require("vantage.approvals.dialog")
local keys = require("vantage.ui.keys")
local notifiers = require("vantage.approvals.notifiers")

local M = {}

local MAX_DIFF_LINES = 24
local MIN_DIFF_LINES = 6
---The screen lines that the answers, the bars, the input and a little code need.
local OTHER_LINES = 20

---The name in `ui.chat.keymaps` of each decision's key.
local KEY_NAMES = { allow = "allow", conversation = "allow_conversation", always = "allow_always", deny = "deny" }

---@class vantage.InPlaceAnswer: vantage.Binding
---@field meaning string Says in full what the answer does.

---@param approval vantage.Approval
---@param decide vantage.Decide
---@return vantage.InPlaceAnswer[] answers The answers that need no typed text.
function M.answers(approval, decide)
  local answers = {}
  for _, reply in ipairs(dialog.replies_to(approval)) do
    local own_keys = config.ui.chat.keymaps[KEY_NAMES[reply.decision]]
    local function action()
      decide(reply.decision, reply.text)
    end
    if reply.text then
      own_keys = reply.key or false
    end
    if not reply.input_prompt then
      table.insert(
        answers,
        { keys = own_keys, label = reply.label, meaning = reply.meaning or reply.label, action = action }
      )
    end
  end
  return answers
end

---Adds text that the user must be able to read in full before they answer.
---@param rows vantage.Row[]
---@param prefix string
---@param text string
---@param group string
local function add_whole(rows, prefix, text, group)
  for line in vim.gsplit(text, "\r?\n") do
    table.insert(rows, { { prefix .. chunks.printable(line), group }, wraps = true })
    prefix = "  "
  end
end

---@param rows vantage.Row[]
---@param diff string
local function add_diff(rows, diff)
  local limit = math.max(math.min(vim.o.lines - OTHER_LINES, MAX_DIFF_LINES), MIN_DIFF_LINES)
  local lines = dialog.diff_lines(diff)
  -- A long diff loses its unchanged lines first.
  if #lines > limit then
    lines = vim.tbl_filter(function(line)
      return line[2] ~= nil
    end, lines)
  end
  for _, line in ipairs(vim.list_slice(lines, 1, limit)) do
    local is_header = line[2] == "VantageMuted"
    local text = { "  " .. chunks.printable(line[1]), is_header and "VantageMuted" or "" }
    table.insert(rows, { text, background = not is_header and line[2] or nil })
  end
  if #lines > limit then
    local more = ("  … %d more lines. :VantageAnswer shows them all."):format(#lines - limit)
    table.insert(rows, { { more, "VantageWarning" } })
  end
end

---@param approval vantage.Approval
---@param answers vantage.InPlaceAnswer[]
---@return vantage.Part
function M.build(approval, answers)
  local rows = {} ---@type vantage.Row[]
  add_whole(rows, "? ", approval.title, notifiers.GROUPS[approval.risk])
  if not approval.choices then
    add_whole(rows, "  ", ("This needs your approval, since %s."):format(approval.reason), "VantageMuted")
  end
  if approval.hint then
    add_whole(rows, "  ", approval.hint, "VantageMuted")
  end
  if approval.diff and config.ui.approval.show_preview then
    add_diff(rows, approval.diff)
  end
  for _, row in ipairs(rows) do
    row.action = function()
      approvals.show_in_full(approval)
    end
  end
  for _, answer in ipairs(answers) do
    local key = { ("  %s  "):format(keys.list(answer.keys)[1] or " "), "VantageKey" }
    table.insert(rows, { key, { chunks.line(answer.meaning), "" }, wraps = true, action = answer.action })
  end
  rows[#rows + 1] = approval.choices and { { "  Or type your answer below.", "VantageMuted" } } or nil
  return { lines = {}, rows = rows, position = "last" }
end

return M
