-- Moves the cursor between messages, and opens a file that the transcript names.
local Part = require("vantage.ui.stream.part")
local jump = require("vantage.editor.jump")
local notify = require("vantage.ui.notify")

local api = vim.api
local M = {}

---@param chat vantage.Chat
---@return Iter parts The parts from the cursor upwards. If the cursor is not in the transcript, they start at the last
---part.
function M.parts_above(chat)
  local document = chat.conversation:document()
  local row = document and api.nvim_get_current_buf() == document.buf and vim.fn.line(".") - 1 or math.huge
  return vim.iter(vim.list_slice(document and document.parts or {})):rev():filter(function(part)
    return Part.head_row(part) <= row
  end)
end

---@param chat vantage.Chat
---@param direction 1|-1
function M.jump(chat, direction)
  local document = chat.conversation:document()
  local cursor = vim.fn.line(".")
  local lines = {}
  for _, part in ipairs(document and document.parts or {}) do
    local line = Part.head_row(part) + 1
    if part.rule and (line - cursor) * direction > 0 then
      table.insert(lines, direction == 1 and #lines + 1 or 1, line)
    end
  end
  -- After the last message, the cursor goes to the last line, where the view follows new text.
  local target = lines[vim.v.count1] or direction == 1 and vim.fn.line("$") or 1
  vim.cmd.normal({ "m'", bang = true })
  api.nvim_win_set_cursor(0, { target, 0 })
end

---@param chat vantage.Chat
---@param position vantage.FilePosition
local function go_to(chat, position)
  if require("vantage.ui.window").is_float(0) then
    chat:panel():hide()
  end
  jump.open(position)
end

---@param chat vantage.Chat
function M.open_file(chat)
  local position = jump.named_at_cursor(chat:root())
  if not position then
    return notify.info("No file is named here.")
  end
  go_to(chat, position)
end

---@param part vantage.Part
---@return vantage.Row? row The part's head or row that the cursor is on.
local function row_at_cursor(part)
  local cursor = vim.fn.line(".") - 1
  return cursor == Part.head_row(part) and part.head or (part.rows or {})[cursor - Part.rows_row(part) + 1]
end

---Acts on the cursor's row: goes to its change, gives its answer, opens or closes its fold, or opens the file it names.
---@param chat vantage.Chat
function M.open(chat)
  local part = M.parts_above(chat):next()
  local row = part and row_at_cursor(part) or {}
  if row.action then
    row.action()
  elseif row.target then
    local path = jump.absolute(chat:root(), row.target.path)
    if vim.fn.filereadable(path) == 0 and vim.fn.bufloaded(path) == 0 then
      return notify.info(require("vantage.ui.chunks").line(row.target.path) .. " no longer exists.")
    end
    go_to(chat, { path = path, line = row.target.line, text = row.target.text })
  elseif part and row == part.head and part.fold and vim.fn.foldlevel(".") > 0 then
    vim.cmd.normal({ "za", bang = true })
  elseif chat.waiting and vim.fn.line(".") == vim.fn.line("$") then
    require("vantage.approvals").show_in_full(chat.waiting.approval)
  else
    M.open_file(chat)
  end
end

return M
