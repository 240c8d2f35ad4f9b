-- Keeps the two sides of a tour level. Diff mode does that for lines, but does not count the rows of a note.
local api = vim.api
local M = {}

local PADDING = api.nvim_create_namespace("vantage.tour")

local padded ---@type integer? The buffer that has blank rows opposite the note.

---@param from integer A buffer.
---@param to integer The buffer on the other side.
---@return integer[][] hunks The first line and the number of lines in `from`, and then the same for `to`.
local function differences(from, to)
  local contents = require("vantage.editor.unsaved").contents
  ---@diagnostic disable-next-line: deprecated
  return (vim.text.diff or vim.diff)(contents(from), contents(to), { result_type = "indices" }) --[[@as integer[][] ]]
end

---@param hunks integer[][]
---@param line integer
---@return integer opposite The other side's line that diff mode draws level with `line`, or the next one below.
---@return integer level The line of this side that is level with `opposite`.
local function opposite_line(hunks, line)
  local shift = 0
  for _, hunk in ipairs(hunks) do
    local start = hunk[1] + (hunk[2] == 0 and 1 or 0)
    local count = hunk[2]
    local other_count = hunk[4]
    if line < start then
      break
    elseif line < start + count then
      local has_opposite = line - start < other_count
      return start + shift + math.min(line - start, other_count), has_opposite and line or start + count
    end
    shift = shift + other_count - count
  end
  return line + shift, line
end

---Scrolls `other` so that it is level with `win`.
---@param win integer
---@param other integer
---@param hunks integer[][]
local function scroll_opposite(win, other, hunks)
  local view = api.nvim_win_call(win, vim.fn.winsaveview)
  local opposite, level = opposite_line(hunks, view.topline)
  local count = api.nvim_buf_line_count(api.nvim_win_get_buf(win))
  if level > count or opposite > api.nvim_buf_line_count(api.nvim_win_get_buf(other)) then
    return
  end
  local between = { start_row = view.topline - 1, start_vcol = 0, end_row = level - 1, end_vcol = 0 }
  local rows = view.topfill + api.nvim_win_text_height(win, between).all
  api.nvim_win_call(other, function()
    vim.fn.winrestview({ topline = opposite, topfill = rows, lnum = math.max(opposite, vim.fn.line(".")) })
  end)
end

---@class vantage.Alignment
---@field pad fun() Adds blank rows opposite the note. Call it whenever the note is drawn.
---@field level fun() Scrolls the other side to the note's side.

---@param note vantage.Note
---@param win integer The window that has the note.
---@param other integer
---@return vantage.Alignment
function M.of(note, win, other)
  local buf = api.nvim_win_get_buf(win)
  local other_buf = api.nvim_win_get_buf(other)
  local hunks = {}

  local function pad()
    if not api.nvim_buf_is_loaded(other_buf) then
      return
    end
    hunks = differences(buf, other_buf)
    local line = opposite_line(hunks, note.line)
    local count = api.nvim_buf_line_count(other_buf)
    local rows = {}
    for index = 1, note.rows do
      rows[index] = { { "" } }
    end
    padded = other_buf
    local opts = { id = 1, virt_lines = rows, virt_lines_above = line <= count }
    api.nvim_buf_set_extmark(other_buf, PADDING, math.min(line, count) - 1, 0, opts)
  end

  local function level()
    if vim.fn.winbufnr(win) == buf and vim.fn.winbufnr(other) == other_buf then
      scroll_opposite(win, other, hunks)
    end
  end

  api.nvim_create_autocmd("WinScrolled", {
    group = api.nvim_create_augroup("vantage.tour", {}),
    callback = function()
      if api.nvim_get_current_win() == win then
        level()
      end
    end,
  })
  return { pad = pad, level = level }
end

function M.clear()
  api.nvim_create_augroup("vantage.tour", {})
  if padded and api.nvim_buf_is_valid(padded) then
    api.nvim_buf_clear_namespace(padded, PADDING, 0, -1)
  end
end

return M
