-- A part is one thing in a transcript, such as a message or a tool call. These are its rows, each optional:
--
--     gap    a blank line that separates the part from the previous one
--     head   one highlighted line
--     lines  its text
--     foot   a blank line that ends the fold, so that appended text is inside the fold
local Markdown = require("vantage.ui.stream.markdown")
local chunks = require("vantage.ui.chunks")

local api = vim.api
local M = {}

local namespace = api.nvim_create_namespace("vantage.parts")
local RULE = { { ("─"):rep(400), "VantageRule" } }

---@class vantage.Part
---@field head? vantage.Chunk[]
---@field aside? vantage.Chunk Text at the right edge of the head. It stays visible when a closed fold cuts off a long
---head.
---@field rule? boolean Whether a line runs from the head to the window's edge.
---@field lines string[]
---@field group? string The highlight group of `lines`. If it is nil, they are highlighted as Markdown.
---@field fold? boolean
---@field compact? boolean Two compact parts in a row have no gap between them.
---@field leads? boolean Whether the next part follows with no gap.
---@field prompt? vantage.Entry The user's entry that the part shows.
---@field row? integer The part's first row, from 0. The document sets this field and those below.
---@field gap? boolean
---@field markdown? vantage.Markdown
---@field cuts? table<integer, true> While the part grows: the lines that were cut, and continue on the next line.

---@param before vantage.Part?
---@param part vantage.Part
---@return boolean
function M.needs_gap(before, part)
  return before ~= nil and not before.leads and not (before.compact and part.compact)
end

---@param part vantage.Part
---@return integer
function M.head_row(part)
  return part.row + (part.gap and 1 or 0)
end

---@param part vantage.Part
---@return integer
function M.text_row(part)
  return M.head_row(part) + (part.head and 1 or 0)
end

---@param part vantage.Part
---@return integer row The row after the part's last row.
function M.end_row(part)
  return M.text_row(part) + #part.lines + (part.fold and 1 or 0)
end

---@param part vantage.Part
---@param rows string[] The part's rows are appended to this list.
function M.render(part, rows)
  rows[#rows + 1] = part.gap and "" or nil
  rows[#rows + 1] = part.head and chunks.text(part.head)
  vim.list_extend(rows, part.lines)
  rows[#rows + 1] = part.fold and "" or nil
end

---Highlights a part whose rows were just written.
---@param part vantage.Part
---@param buf integer
function M.decorate(part, buf)
  local row = M.head_row(part)
  local column = 0
  for _, chunk in ipairs(part.head or {}) do
    api.nvim_buf_set_extmark(buf, namespace, row, column, { end_col = column + #chunk[1], hl_group = chunk[2] })
    column = column + #chunk[1]
  end
  if part.aside then
    api.nvim_buf_set_extmark(buf, namespace, row, 0, { virt_text = { part.aside }, virt_text_pos = "right_align" })
  end
  if part.rule then
    api.nvim_buf_set_extmark(buf, namespace, row, 0, { virt_text = RULE })
  end
  if #part.lines == 0 then
    return
  elseif part.group then
    local last = M.end_row(part) - 1
    local opts = { end_row = last, end_col = part.fold and 0 or #part.lines[#part.lines], hl_group = part.group }
    api.nvim_buf_set_extmark(buf, namespace, M.text_row(part), 0, opts)
  else
    part.markdown = Markdown.new(buf, part.lines, M.text_row(part))
  end
end

---Creates the part's closed fold in a window, unless the window has it already.
---@param part vantage.Part
---@param win integer
function M.fold(part, win)
  if part.fold and vim.wo[win].foldmethod == "manual" then
    local first = M.head_row(part) + 1
    local command = ("if !foldlevel(%d) | %d,%dfold | endif"):format(first, first, M.end_row(part))
    vim.fn.win_execute(win, command)
  end
end

return M
