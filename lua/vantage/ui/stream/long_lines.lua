-- Cuts a very long line into rows while it grows, and joins them at the end. Neovim lays out the whole line again on
-- each change, which would be slow.
local Markdown = require("vantage.ui.stream.markdown")
local Part = require("vantage.ui.stream.part")

local M = {}

local ROW_BYTES = 4000

---@param part vantage.Part
---@param text string The text that is about to be appended to the part.
---@return string[] rows The first row continues the part's last line.
function M.split(part, text)
  local rows = {}
  local room = ROW_BYTES - #part.lines[#part.lines]
  for line in vim.gsplit(text, "\n", { plain = true }) do
    local from = 1
    while #line - from >= room do
      local to = from + room + vim.str_utf_start(line, from + room)
      rows[#rows + 1] = line:sub(from, to - 1)
      part.cuts = part.cuts or {}
      part.cuts[#part.lines + #rows - 1] = true
      from = to
      room = ROW_BYTES
    end
    rows[#rows + 1], room = line:sub(from), ROW_BYTES
  end
  return rows
end

---@param part vantage.Part
---@param first integer
---@param last integer
---@return string[] lines The part's lines from `first` to `last`, without the cuts.
function M.whole(part, first, last)
  local whole = {}
  for number = first, last do
    if number == last or not (part.cuts and part.cuts[number]) then
      whole[#whole + 1] = table.concat(part.lines, "", first, number)
      first = number + 1
    end
  end
  return whole
end

---@param part vantage.Part
---@param buf integer
---@param whole string[] All lines of the part, from `M.whole`.
function M.join(part, buf, whole)
  local row = Part.text_row(part)
  local first = 1
  if part.markdown then
    part.markdown:erase(row)
  end
  for index, line in ipairs(whole) do
    local last = first
    while part.cuts[last] do
      last = last + 1
    end
    if last > first then
      local at = row + index - 1
      local kept = #part.lines[first]
      vim.api.nvim_buf_set_text(buf, at, kept, at + last - first, #part.lines[last], { line:sub(kept + 1) })
    end
    first = last + 1
  end
  part.lines = whole
  part.cuts = nil
  part.markdown = part.markdown and Markdown.new(buf, whole, row)
end

return M
