-- Keeps a window fast while a huge line is near its view. The text stays as it is.
--
-- Neovim measures a whole line twice for each redraw, and about five times more to scroll. With 'linebreak' or
-- 'breakindent', each measurement takes up to nine times as long. So those options are off in such a window, and this
-- module scrolls it.
local window = require("vantage.ui.window")

local api = vim.api

local HUGE_BYTES = 16000
---A line is near if it is within this many window heights of the cursor. Scrolling by a page then reaches no other line.
local NEAR_HEIGHTS = 2
local FAST_OPTIONS = { linebreak = false, breakindent = false }

---@class vantage.HugeLines
---@field private buf integer
---@field has_any boolean The buffer has had a huge line.
---@field private near table<integer, boolean?> Whether a huge line is near, by window.
---@field private usual_options table<string, boolean>? The values from before the options were first turned off.
---@field private measured { key: string, rows: integer }? The height of the huge line that was measured last.
local HugeLines = {}
HugeLines.__index = HugeLines

---@param buf integer
---@return vantage.HugeLines
function HugeLines.new(buf)
  return setmetatable({ buf = buf, has_any = false, near = {} }, HugeLines)
end

---@param line integer A line of the current window.
---@return integer bytes Zero for a line in a closed fold.
local function shown_bytes(line)
  if vim.fn.foldclosed(line) ~= -1 then
    return 0
  end
  return api.nvim_buf_get_offset(0, line) - api.nvim_buf_get_offset(0, line - 1)
end

---Looks for a huge line near the cursor of the current window, without measuring any line.
---@param step 1|-1
---@return boolean
local function finds_huge_line(step)
  local fold_edge = step == 1 and vim.fn.foldclosedend or vim.fn.foldclosed
  local width = api.nvim_win_get_width(0)
  local count = api.nvim_buf_line_count(0)
  local rows_left = NEAR_HEIGHTS * api.nvim_win_get_height(0)
  local line = api.nvim_win_get_cursor(0)[1]
  while rows_left > 0 and line >= 1 and line <= count do
    local bytes = shown_bytes(line)
    if bytes > HUGE_BYTES then
      return true
    end
    -- The estimate is low, at three bytes for each cell.
    rows_left = rows_left - 1 - math.floor(bytes / 3 / width)
    line = (bytes == 0 and fold_edge(line) or line) + step
  end
  return false
end

---@private
---@param win integer
---@param is_near boolean
function HugeLines:set_near(win, is_near)
  local options = { linebreak = vim.wo[win].linebreak, breakindent = vim.wo[win].breakindent }
  self.near[win] = is_near
  local usual = self.usual_options or options
  self.usual_options = usual
  local wanted = is_near and FAST_OPTIONS or usual
  if not vim.deep_equal(wanted, options) then
    window.set(win, wanted)
  end
end

---@param win integer
---@return boolean
function HugeLines:is_near(win)
  return self.near[win] == true
end

---Prepares all windows if one of the lines is huge. The caller calls `update` after writing the lines.
---@param lines string[]
function HugeLines:before_write(lines)
  for _, line in ipairs(lines) do
    if #line > HUGE_BYTES then
      self.has_any = true
      for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
        self:set_near(win, true)
      end
      return
    end
  end
end

---Sets the options of each window for the place that its cursor is at.
function HugeLines:update()
  for _, win in ipairs(self.has_any and vim.fn.win_findbuf(self.buf) or {}) do
    local is_near = api.nvim_win_call(win, function()
      return finds_huge_line(-1) or finds_huge_line(1)
    end)
    self:set_near(win, is_near)
  end
end

---@package
---@param line integer A line of the current window.
---@param width integer
---@return integer rows
function HugeLines:height_of(line, width)
  local bytes = shown_bytes(line)
  if bytes <= HUGE_BYTES or not vim.wo.wrap then
    return api.nvim_win_text_height(0, { start_row = line - 1, end_row = line - 1 }).all
  end
  local key = ("%d %d %d"):format(line, bytes, width)
  if not (self.measured and self.measured.key == key) then
    self.measured = { key = key, rows = math.ceil((vim.fn.virtcol({ line, "$" }) - 1) / width) }
  end
  return self.measured.rows
end

---Puts the cursor on the last line, and that line at the bottom of the window.
---@param win integer
function HugeLines:scroll_to_end(win)
  api.nvim_win_call(win, function()
    local last = api.nvim_buf_line_count(0)
    -- `getwininfo` measures the lines in view, so the view is first moved to the last line.
    vim.fn.winrestview({ lnum = last, topline = last, skipcol = 0 })
    local info = vim.fn.getwininfo(win)[1]
    local width = math.max(info.width - info.textoff, 1)
    local rows_left = info.height
    local top = last + 1
    while rows_left > 0 and top > 1 do
      local fold_start = vim.fn.foldclosed(top - 1)
      top = fold_start == -1 and top - 1 or fold_start
      rows_left = rows_left - self:height_of(top, width)
    end
    vim.fn.winrestview({ lnum = last, col = 0, topline = top, skipcol = math.max(-rows_left, 0) * width })
  end)
end

function HugeLines:close()
  for _, win in ipairs(self.usual_options and vim.fn.win_findbuf(self.buf) or {}) do
    self:set_near(win, false)
  end
end

return HugeLines
