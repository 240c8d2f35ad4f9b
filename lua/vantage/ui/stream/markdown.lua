-- Highlights one Markdown text in a buffer. It paints only visible lines, and only when their block has changed.
local Outline = require("vantage.ui.stream.outline")
local grammars = require("vantage.ui.stream.grammars")
local spans = require("vantage.ui.stream.spans")

local api = vim.api

local syntax = api.nvim_create_namespace("vantage.syntax")
local background_namespace = api.nvim_create_namespace("vantage.shading")

---The growing block is parsed every `REPARSE_MS`, just after a write. If no write comes, `LATEST_REPARSE_MS` applies.
local REPARSE_MS = 50
local LATEST_REPARSE_MS = 70
---New text can change how earlier lines look. This many are repainted at once, and the rest when their block ends.
local REVISED_LINES = 2

---@alias vantage.Reach { lines: integer, bytes: integer }

---The most that one parse paints, so that no parse blocks the editor. It may reach beyond the screen.
local SLICE = { lines = 50, bytes = 1500 }
---How much a parse reads on each side of its slice. Code is cheaper to parse than prose, and depends more on distant
---text.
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
---@field private fresh table<integer, table<integer, true>?> The lines whose extmarks are up to date, by block.
---@field private drawn table<integer, string?> A digest of each line's extmarks.
---@field private backgrounds integer[] The background extmark of each code fence.
---@field private parsed_at number When the growing block was last parsed.
local Markdown = {}
Markdown.__index = Markdown

---@param buf integer
---@param lines string[] The caller shares this list, and calls `on_append` after extending it.
---@param row integer The buffer row of the first line, from 0. `row` means the same in the other methods.
---@return vantage.Markdown
function Markdown.new(buf, lines, row)
  local self = setmetatable({
    buf = buf,
    lines = lines,
    outline = Outline.new(),
    growing = false,
    fresh = {},
    drawn = {},
    backgrounds = {},
    parsed_at = 0,
  }, Markdown)
  self.outline:extend(lines)
  self:draw_backgrounds(row)
  return self
end

---Gives code blocks their background at once, since that needs no parse.
---@package
---@param row integer
function Markdown:draw_backgrounds(row)
  local fences = self.outline.fences
  for index = math.max(#self.backgrounds, 1), #fences do
    local fence = fences[index]
    self.backgrounds[index] = api.nvim_buf_set_extmark(self.buf, background_namespace, row + fence.first - 1, 0, {
      id = self.backgrounds[index],
      end_row = row + (fence.last or #self.lines),
      hl_group = "VantageCode",
      hl_eol = true,
      priority = 1,
    })
  end
end

---@param row integer
---@param changed integer The first line that differs.
function Markdown:on_append(row, changed)
  local block = #self.outline.starts
  local fresh = self.fresh[block] or {}
  for number = changed - REVISED_LINES, changed do
    fresh[number] = nil
  end
  self.growing, self.drawn[changed] = true, nil
  self.outline:extend(self.lines)
  if #self.lines > changed then
    self:draw_backgrounds(row)
  end
  if #self.outline.starts > block then
    self.fresh[block] = nil
  end
end

---Removes all extmarks of this text.
---@param row integer
function Markdown:erase(row)
  api.nvim_buf_clear_namespace(self.buf, syntax, row, row + #self.lines)
  for _, mark in ipairs(self.backgrounds) do
    api.nvim_buf_del_extmark(self.buf, background_namespace, mark)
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

---Returns the line furthest from `start`, towards `limit`, that is within `reach`.
---@private
---@param start integer
---@param limit integer
---@param reach vantage.Reach
---@return integer
function Markdown:furthest(start, limit, reach)
  local step = limit < start and -1 or 1
  local bytes = 0
  for number = start + step, limit, step do
    bytes = bytes + #self.lines[number]
    if bytes > reach.bytes or math.abs(number - start) > reach.lines then
      return number - step
    end
  end
  return limit
end

---Says how to parse a line. Code is parsed without the Markdown around it if possible, which takes a third of the time.
---@private
---@param block integer
---@param line integer
---@return string language
---@return integer top The first line that the parse may read.
---@return integer bottom
function Markdown:region_of(block, line)
  local fence = self.outline:fence_around(line)
  local language = fence and fence.indent == 0 and fence.language and grammars.language(fence.language)
  if not (fence and language) or language == "markdown" then
    return "markdown", self.outline.starts[block], (self.outline.starts[block + 1] or #self.lines + 1) - 1
  end
  -- The outline has not scanned the last line yet.
  local closing = fence.last or Outline.closes(fence, self.lines[#self.lines]) and #self.lines or #self.lines + 1
  if line == closing then
    return "markdown", line, line
  end
  return language, fence.first + 1, closing - 1
end

---Paints a line of a block, and the stale lines around it up to the size of a slice.
---@private
---@param row integer
---@param block integer
---@param line integer
function Markdown:paint_slice(row, block, line)
  local fresh = self.fresh[block] or {}
  local language, top, bottom = self:region_of(block, line)
  local from = self:furthest(line, top, SLICE)
  local to = line
  while fresh[from] do
    from = from + 1
  end
  if from == line then
    to = self:furthest(line, bottom, SLICE)
  end
  while fresh[to] do
    to = to - 1
  end
  local code = self.growing and block == #self.outline.starts and AROUND.growing_code or AROUND.code
  local fence = self.outline:fence_around(from)
  local first = self:furthest(from, top, fence and code or AROUND.prose)
  local last = self:furthest(to, bottom, self.outline:fence_around(to) and code or AROUND.prose)
  -- In Markdown, one line is put in front: the opening of a code fence that was cut off, or else a blank line.
  fence = self.outline:fence_around(first)
  local source = language == "markdown" and { fence and self.lines[fence.first] or "" } or {}
  local shift = #source + 1 - first
  local found = spans.of(language, vim.list_extend(source, self.lines, first, last), from + shift, to + shift)
  for number = from, to do
    self:mark(row, number, found[number + shift] or {})
    fresh[number] = true
  end
  self.fresh[block] = fresh
end

---@param row integer
---@param top integer The first row on screen.
---@param bottom integer
---@param deadline number A time from `vim.uv.hrtime`.
---@return number? wait_ms If some lines were postponed, how long to wait before painting again.
function Markdown:paint(row, top, bottom, deadline)
  local starts = self.outline.starts
  local wait_ms
  local block = #starts
  for line = math.min(#self.lines, bottom - row + 1), math.max(1, top - row + 1), -1 do
    while starts[block] > line do
      block = block - 1
    end
    if not (self.fresh[block] and self.fresh[block][line]) then
      local now = vim.uv.hrtime()
      local open = self.growing and block == #starts
      local age_ms = (now - self.parsed_at) / 1e6
      if open and age_ms < REPARSE_MS then
        wait_ms = LATEST_REPARSE_MS - age_ms
      elseif now > deadline or grammars.load_next((self.outline:fence_around(line) or {}).language) then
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
