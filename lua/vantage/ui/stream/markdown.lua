-- Paints one Markdown text in a buffer: only lines that are on screen, and only when their block has changed.
local Outline = require("vantage.ui.stream.outline")
local spans = require("vantage.ui.stream.spans")

local api = vim.api

local syntax = api.nvim_create_namespace("vantage.syntax")
local shading = api.nvim_create_namespace("vantage.shading")

---The growing block is parsed this often, just after a write, when no text is waiting. If none comes, a little later.
local REPARSE_MS, LATEST_REPARSE_MS = 50, 70
---New text can change the look of earlier lines. This many are painted again at once, and all when their block ends.
local REVISED_LINES = 2

---@alias vantage.Reach { lines: integer, bytes: integer }

---What one parse paints, so that none holds up the editor. It may go beyond the screen, ready for scrolling.
local SLICE = { lines = 50, bytes = 1500 }
---What a parse reads on each side of that. Code is cheaper to parse than prose, and depends more on what is far away.
local AROUND = {
  prose = { lines = 30, bytes = 600 },
  code = { lines = 120, bytes = 5000 },
  growing_code = { lines = 30, bytes = 2000 },
}

---@class vantage.Markdown
---@field private buf integer
---@field private lines string[]
---@field package outline vantage.Outline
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
  self.outline:extend(lines)
  self:shade(row)
  return self
end

---Gives code its background at once, which needs no parse.
---@package
---@param row integer
function Markdown:shade(row)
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
  local block = #self.outline.starts
  local fresh = self.fresh[block] or {}
  for number = changed - REVISED_LINES, changed do
    fresh[number] = nil
  end
  self.growing, self.drawn[changed] = true, nil
  self.outline:extend(self.lines)
  if #self.lines > changed then
    self:shade(row)
  end
  if #self.outline.starts > block then
    self.fresh[block] = nil
  end
end

---Removes all of its marks.
---@param row integer
function Markdown:erase(row)
  api.nvim_buf_clear_namespace(self.buf, syntax, row, row + #self.lines)
  for _, shade in ipairs(self.shades) do
    api.nvim_buf_del_extmark(self.buf, shading, shade)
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

---The furthest line from `start`, towards `limit`, that is within reach.
---@private
---@param start integer
---@param limit integer
---@param reach vantage.Reach
---@return integer
function Markdown:furthest(start, limit, reach)
  local step, bytes = limit < start and -1 or 1, 0
  for number = start + step, limit, step do
    bytes = bytes + #self.lines[number]
    if bytes > reach.bytes or math.abs(number - start) > reach.lines then
      return number - step
    end
  end
  return limit
end

---Paints a line of a block, and as many of the stale lines around it as make a slice.
---@private
---@param row integer
---@param block integer
---@param line integer
function Markdown:paint_slice(row, block, line)
  local starts, fresh = self.outline.starts, self.fresh[block] or {}
  local top, bottom = starts[block], (starts[block + 1] or #self.lines + 1) - 1
  local from, to = self:furthest(line, top, SLICE), line
  while fresh[from] do
    from = from + 1
  end
  if from == line then
    to = self:furthest(line, bottom, SLICE)
  end
  local code = self.growing and block == #starts and AROUND.growing_code or AROUND.code
  local fence = self.outline:fence_around(from)
  local first = self:furthest(from, top, fence and code or AROUND.prose)
  local last = self:furthest(to, bottom, self.outline:fence_around(to) and code or AROUND.prose)
  -- One line goes in front: the opening of a fence that was cut off, or else a blank.
  fence = self.outline:fence_around(first)
  local source = vim.list_extend({ fence and self.lines[fence.first] or "" }, self.lines, first, last)
  local shift = 2 - first
  local found = spans.of(source, from + shift, to + shift)
  for number = from, to do
    self:mark(row, number, found[number + shift] or {})
    fresh[number] = true
  end
  self.fresh[block] = fresh
end

---@param row integer
---@param top integer The first row on screen.
---@param bottom integer
---@param deadline number On the clock of `vim.uv.hrtime`.
---@return number? wait_ms If some is left for later, how long until then.
function Markdown:paint(row, top, bottom, deadline)
  local starts, wait_ms = self.outline.starts, nil
  local block = #starts
  for line = math.min(#self.lines, bottom - row + 1), math.max(1, top - row + 1), -1 do
    while starts[block] > line do
      block = block - 1
    end
    if not (self.fresh[block] and self.fresh[block][line]) then
      local now, open = vim.uv.hrtime(), self.growing and block == #starts
      local age_ms = (now - self.parsed_at) / 1e6
      if open and age_ms < REPARSE_MS then
        wait_ms = LATEST_REPARSE_MS - age_ms
      elseif now > deadline then
        return 1
      else
        self.parsed_at = open and now or self.parsed_at
        self:paint_slice(row, block, line)
      end
    end
  end
  return wait_ms
end

return Markdown
