-- Paints one Markdown text in a buffer: only lines that are on screen, and only when their block has changed.
local Outline = require("vantage.ui.stream.outline")
local spans = require("vantage.ui.stream.spans")

local api = vim.api

local syntax = api.nvim_create_namespace("vantage.syntax")
local shading = api.nvim_create_namespace("vantage.shading")

local REPARSE_MS = 50
---A finished block of up to this many lines is parsed whole.
local WHOLE_LINES = 200
---Of any other, this many lines before those that are painted.
local LEAD_LINES = 30
---Painted beyond the screen, so that scrolling does not parse for each line.
local MARGIN_LINES = 15

---@class vantage.Markdown
---@field private buf integer
---@field private lines string[]
---@field private outline vantage.Outline
---@field private growing boolean
---@field private fresh table<integer, table<integer, true>?> By block, the lines whose marks are right.
---@field private drawn table<integer, string?> By line, a digest of its marks.
---@field private shades integer[] By fence, its extmark.
---@field private parsed_at number When the growing block last was.
local Markdown = {}
Markdown.__index = Markdown

---@param buf integer
---@param lines string[] Shared with the caller, who calls `grew` after extending them.
---@param row integer The buffer's row of the first line, from 0. Likewise in the other methods.
---@return vantage.Markdown
function Markdown.new(buf, lines, row)
  local self = setmetatable({
    buf = buf,
    lines = lines,
    outline = Outline.new(),
    growing = false,
    fresh = {},
    drawn = {},
    shades = {},
    parsed_at = 0,
  }, Markdown)
  self:scan(row)
  return self
end

---@private
---@param row integer
function Markdown:scan(row)
  self.outline:extend(self.lines)
  local fences = self.outline.fences
  for index = math.max(#self.shades, 1), #fences do
    local fence = fences[index]
    self.shades[index] = api.nvim_buf_set_extmark(self.buf, shading, row + fence.first - 1, 0, {
      id = self.shades[index],
      end_row = row + (fence.last or #self.lines),
      hl_group = "VantageCode",
      hl_eol = true,
      priority = 1,
    })
  end
end

---@param row integer
---@param changed integer The first line that differs.
function Markdown:grew(row, changed)
  self.growing, self.drawn[changed], self.fresh[#self.outline.starts] = true, nil, nil
  if changed < #self.lines then
    self:scan(row)
  else
    self.outline:extend(self.lines)
  end
end

function Markdown:finish()
  self.growing, self.fresh[#self.outline.starts] = false, nil
end

---@private
---@param row integer
---@param number integer
---@param line_spans vantage.Span[]
function Markdown:mark(row, number, line_spans)
  local line = self.lines[number]
  if line:byte(-1) == 13 then
    table.insert(line_spans, { from = #line - 1, to = #line, group = "Conceal", priority = 1, conceal = "" })
  end
  local digest = {}
  for index, span in ipairs(line_spans) do
    digest[index] = span.from .. span.group .. span.to
  end
  local drawn = table.concat(digest, " ")
  if drawn == self.drawn[number] then
    return
  end
  self.drawn[number] = drawn
  row = row + number - 1
  api.nvim_buf_clear_namespace(self.buf, syntax, row, row + 1)
  for _, span in ipairs(line_spans) do
    if span.from < span.to then
      local opts = { end_col = span.to, hl_group = span.group, priority = span.priority, conceal = span.conceal }
      api.nvim_buf_set_extmark(self.buf, syntax, row, span.from, opts)
    end
  end
end

---Paints the lines from `from` to `to` of a block.
---@private
---@param row integer
---@param block integer
---@param from integer
---@param to integer
---@param open boolean
function Markdown:paint_block(row, block, from, to, open)
  local starts = self.outline.starts
  local first, last = starts[block], (starts[block + 1] or #self.lines + 1) - 1
  if not open then
    from, to = math.max(first, from - MARGIN_LINES), math.min(last, to + MARGIN_LINES)
  end
  if open or last - first >= WHOLE_LINES then
    first, last = math.max(first, from - LEAD_LINES), to
  end
  -- One line goes in front: the opening of a fence that was cut off, or else a blank.
  local fence = first > starts[block] and self.outline:fence_around(first)
  local source = vim.list_extend({ fence and self.lines[fence.first] or "" }, self.lines, first, last)
  local shift = 2 - first
  local found = spans.of(source, from + shift, to + shift)
  local fresh = self.fresh[block] or {}
  self.fresh[block] = fresh
  for number = from, to do
    self:mark(row, number, found[number + shift] or {})
    fresh[number] = true
  end
end

---@param fresh table<integer, true>?
---@param from integer
---@param to integer
---@return boolean
local function is_stale(fresh, from, to)
  for number = from, to do
    if not (fresh and fresh[number]) then
      return true
    end
  end
  return false
end

---@param row integer
---@param top integer The first row on screen.
---@param bottom integer
---@param deadline number On the clock of `vim.uv.hrtime`.
---@return number? wait_ms If some is left for later, how long until then.
function Markdown:paint(row, top, bottom, deadline)
  local starts, wait_ms = self.outline.starts, nil
  for block = #starts, 1, -1 do
    local from = math.max(starts[block], top - row + 1)
    local to = math.min((starts[block + 1] or #self.lines + 1) - 1, bottom - row + 1)
    if is_stale(self.fresh[block], from, to) then
      local now, open = vim.uv.hrtime(), self.growing and block == #starts
      local age_ms = (now - self.parsed_at) / 1e6
      if now > deadline then
        return 1
      elseif open and age_ms < REPARSE_MS then
        wait_ms = REPARSE_MS - age_ms
      else
        self.parsed_at = open and now or self.parsed_at
        self:paint_block(row, block, from, to, open)
      end
    end
    if row + starts[block] - 1 <= top then
      break
    end
  end
  return wait_ms
end

return Markdown
