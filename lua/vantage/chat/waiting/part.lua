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

---What the part shows. Its fields are in the order of the rows.
---@class vantage.WaitingRows
---@field source vantage.Row[] Says which sub-agent asks, and how many calls wait.
---@field title vantage.Row[]
---@field reason vantage.Row[]
---@field details vantage.Row[]
---@field hidden integer How many lines are left out.
---@field answers vantage.Row[]
---@field footer vantage.Row[]

---@class vantage.WaitingPart: vantage.Part
---@field first_answer integer The index in `rows` of the first answer.

---@class vantage.WaitingState
---@field waiting integer How many approvals wait in the conversation.
---@field queued integer How many prompts are queued.

---@param prefix string
---@param text string
---@param group string
---@return vantage.Row[] rows They wrap, since the user must be able to read all of the text.
local function whole_rows(prefix, text, group)
  local rows = {}
  for line in vim.gsplit(text, "\r?\n") do
    table.insert(rows, { { prefix .. chunks.printable(line), group }, wraps = true })
    prefix = "  "
  end
  return rows
end

---@param diff string
---@return vantage.Row[] rows
---@return integer hidden The number of changed lines that are left out.
local function diff_rows(diff)
  local limit = math.max(math.min(vim.o.lines - OTHER_LINES, MAX_DIFF_LINES), MIN_DIFF_LINES)
  local lines = dialog.diff_lines(diff)
  -- A long diff loses its unchanged lines first.
  if #lines > limit then
    lines = vim.tbl_filter(function(line)
      return line[2] ~= nil
    end, lines)
  end
  local rows = {}
  for _, line in ipairs(vim.list_slice(lines, 1, limit)) do
    local is_header = line[2] == "VantageMuted"
    local text = { "  " .. chunks.printable(line[1]), is_header and "VantageMuted" or "" }
    table.insert(rows, { text, background = not is_header and line[2] or nil })
  end
  return rows, #lines - #rows
end

---@param approval vantage.Approval
---@param state vantage.WaitingState
---@return vantage.Row[]
local function source_rows(approval, state)
  local facts = {}
  facts[#facts + 1] = state.waiting > 1 and ("1 of %d"):format(state.waiting) or nil
  facts[#facts + 1] = approval.sub_agent and ("Sub-agent %s: %s"):format(approval.sub_agent, approval.conversation)
  return { #facts > 0 and { { chunks.line(table.concat(facts, " · ")), "VantageWarning" } } or nil }
end

---@param approval vantage.Approval
---@param answers vantage.InPlaceAnswer[]
---@return vantage.Row[]
local function answer_rows(approval, answers)
  local rows = {}
  for index, answer in ipairs(answers) do
    local key = { ("  %s  "):format(keys.list(answer.keys)[1] or " "), "VantageKey" }
    rows[index] = { key, { chunks.line(answer.meaning), "" }, wraps = true, action = answer.action }
  end
  local steer_key = keys.list(config.ui.chat.keymaps.steer)[1]
  if steer_key and not approval.choices then
    table.insert(rows[#rows], { (", or type a reason and press %s"):format(steer_key), "VantageMuted" })
  end
  return rows
end

---@param approval vantage.Approval
---@param answers vantage.InPlaceAnswer[]
---@param state vantage.WaitingState
---@return vantage.WaitingRows
local function all_rows(approval, answers, state)
  local reason = ("This needs your approval, since %s."):format(approval.reason)
  ---@type vantage.WaitingRows
  local rows = {
    source = source_rows(approval, state),
    title = whole_rows("? ", approval.title, notifiers.GROUPS[approval.risk]),
    reason = approval.choices and {} or whole_rows("  ", reason, "VantageMuted"),
    details = approval.hint and whole_rows("  ", approval.hint, "VantageMuted") or {},
    hidden = 0,
    answers = answer_rows(approval, answers),
    footer = { approval.choices and { { "  Or type your answer below.", "VantageMuted" } } or nil },
  }
  if approval.diff and config.ui.approval.show_preview then
    local shown, hidden = diff_rows(approval.diff)
    vim.list_extend(rows.details, shown)
    rows.hidden = hidden
  end
  if state.queued > 0 then
    local count = state.queued == 1 and "1 prompt is" or state.queued .. " prompts are"
    table.insert(
      rows.footer,
      { { ("  %s queued. The run still waits for your answer."):format(count), "VantageBusy" } }
    )
  end
  return rows
end

---@param approval vantage.Approval
---@param answers vantage.InPlaceAnswer[]
---@param state vantage.WaitingState
---@param size { width: integer, height: integer }? The part is shortened to this size.
---@return vantage.WaitingPart
function M.build(approval, answers, state, size)
  local sections = all_rows(approval, answers, state)
  if size then
    require("vantage.chat.waiting.shorten").to_size(sections, size.width, size.height)
  end
  local rows = vim.iter({ "source", "title", "reason", "details" }):fold({}, function(all, name)
    return vim.list_extend(all, sections[name])
  end)
  if sections.hidden > 0 then
    local count = sections.hidden == 1 and "1 more line is" or sections.hidden .. " more lines are"
    local key = keys.list(config.ui.chat.keymaps.show_call)[1] or ":VantageAnswer"
    table.insert(rows, { { ("  … %s hidden. %s shows all."):format(count, key), "VantageWarning" } })
  end
  for _, row in ipairs(rows) do
    row.action = function()
      approvals.show_in_full(approval)
    end
  end
  local first_answer = #rows + 1
  vim.list_extend(vim.list_extend(rows, sections.answers), sections.footer)
  return { lines = {}, rows = rows, position = "last", first_answer = first_answer }
end

return M
