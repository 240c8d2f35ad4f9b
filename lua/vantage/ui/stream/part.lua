-- A part is one thing in a transcript, such as a message or a tool call. These are its rows, each optional:
--
--     gap    a blank line that separates the part from the previous one
--     head   one highlighted line
--     lines  its text
--     foot   a blank line that ends the fold, so that appended text is inside the fold
--     rows   highlighted lines that stay visible when the fold is closed
local Markdown = require("vantage.ui.stream.markdown")
local chunks = require("vantage.ui.chunks")

local api = vim.api
local M = {}

local namespace = api.nvim_create_namespace("vantage.parts")
local RULE = { ("─"):rep(400), "VantageRule" }

---A line of a file.
---@class vantage.Target
---@field path string Absolute, or relative to the workspace.
---@field line integer
---@field text? string A part of the line's text. It finds the line again after later edits have moved it.

---One line, as a list of chunks. It is cut to the window's width.
---@class vantage.Row
---@field [integer] vantage.Chunk
---@field background? string A highlight group for the whole line.
---@field wraps? boolean The line is never cut.
---@field target? vantage.Target Where the chat's key `open` goes.
---@field action? fun() What that key does instead.

---@class vantage.Part
---@field head? vantage.Row
---@field aside? vantage.Chunk Text at the right edge of the head, or before its rule.
---@field rule? boolean Whether a line runs from the head to the window's edge.
---@field lines string[]
---@field group? string The highlight group of `lines`. If it is nil, they are highlighted as Markdown.
---@field fold? boolean
---@field rows? vantage.Row[]
---@field layout? fun(width: integer): vantage.Row[] Makes `rows`, if their number depends on the window's width.
---@field position? "first"|"last" Where a temporary part goes among the other temporary parts.
---@field compact? boolean Two compact parts in a row have no gap between them.
---@field leads? boolean Whether the next part follows with no gap.
---@field prompt? vantage.Entry The user's entry that the part shows.
---@field row? integer The part's first row, from 0. The document sets this field and those below.
---@field gap? boolean
---@field width? integer The width that the head and `rows` were cut to.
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
---@return integer row The row of the first of `rows`.
function M.rows_row(part)
  return M.text_row(part) + #part.lines + (part.fold and 1 or 0)
end

---@param part vantage.Part
---@return integer row The row after the part's last row.
function M.end_row(part)
  return M.rows_row(part) + (part.rows and #part.rows or 0)
end

---@param part vantage.Part
---@param row vantage.Row The head, or one of `rows`.
---@return vantage.Chunk[]
local function fitted(part, row)
  local aside = row == part.head and part.aside
  return row.wraps and row or chunks.fit(row, part.width - (aside and api.nvim_strwidth(aside[1]) or 0))
end

---@param part vantage.Part
---@param visit fun(row: vantage.Row, number: integer) Gets the head and each of `rows`, with its row in the buffer.
local function each_row(part, visit)
  if part.head then
    visit(part.head, M.head_row(part))
  end
  for index, row in ipairs(part.rows or {}) do
    visit(row, M.rows_row(part) + index - 1)
  end
end

---@param part vantage.Part
---@param width integer
---@param lines string[] The part's lines are appended to this list.
function M.render(part, width, lines)
  part.width = width
  part.rows = part.layout and part.layout(width) or part.rows
  lines[#lines + 1] = part.gap and "" or nil
  lines[#lines + 1] = part.head and chunks.text(fitted(part, part.head))
  vim.list_extend(lines, part.lines)
  lines[#lines + 1] = part.fold and "" or nil
  for _, row in ipairs(part.rows or {}) do
    lines[#lines + 1] = chunks.text(fitted(part, row))
  end
end

---@param part vantage.Part
---@param buf integer
---@param row vantage.Row
---@param number integer
local function highlight(part, buf, row, number)
  local column = 0
  for _, chunk in ipairs(fitted(part, row)) do
    if chunk[2] ~= "" then
      api.nvim_buf_set_extmark(buf, namespace, number, column, { end_col = column + #chunk[1], hl_group = chunk[2] })
    end
    column = column + #chunk[1]
  end
  if row.background then
    api.nvim_buf_set_extmark(buf, namespace, number, 0, { line_hl_group = row.background })
  end
  if row == part.head and part.rule then
    api.nvim_buf_set_extmark(buf, namespace, number, 0, { virt_text = part.aside and { part.aside, RULE } or { RULE } })
  elseif row == part.head and part.aside then
    api.nvim_buf_set_extmark(buf, namespace, number, 0, { virt_text = { part.aside }, virt_text_pos = "right_align" })
  end
end

---Cuts the head and `rows` to a new width. The part keeps its fold and its number of rows.
---@param part vantage.Part
---@param buf integer
---@param width integer
function M.refit(part, buf, width)
  part.width = width
  each_row(part, function(row, number)
    local text = chunks.text(fitted(part, row))
    local shown = api.nvim_buf_get_lines(buf, number, number + 1, true)[1]
    if text ~= shown then
      api.nvim_buf_clear_namespace(buf, namespace, number, number + 1)
      api.nvim_buf_set_text(buf, number, 0, number, #shown, { text })
      highlight(part, buf, row, number)
    end
  end)
end

---Highlights a part whose rows were just written.
---@param part vantage.Part
---@param buf integer
function M.decorate(part, buf)
  each_row(part, function(row, number)
    highlight(part, buf, row, number)
  end)
  if #part.lines == 0 then
    return
  elseif part.group then
    local last = M.rows_row(part) - 1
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
    local command = ("if !foldlevel(%d) | %d,%dfold | endif"):format(first, first, M.rows_row(part))
    vim.fn.win_execute(win, command)
  end
end

return M
