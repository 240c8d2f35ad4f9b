-- Finds the tables in a Markdown answer, and lays them out in columns that fit the window.
local Outline = require("vantage.ui.stream.outline")
local chunks = require("vantage.ui.chunks")

local api = vim.api
local M = {}

---A table with more rows stays as it was written, because its layout would block the editor.
local MAX_ROWS = 300
local MIN_COLUMN_CELLS = 4
local SEPARATOR = " │ "
local SEPARATOR_CELLS = 3
local MARKUP = { ["`"] = "@markup.raw", ["**"] = "@markup.strong" }

---@class vantage.Table
---@field first integer The line of its header.
---@field last integer
---@field layout fun(width: integer): vantage.Row[]

---A word or a space, with its highlight group and its width.
---@alias vantage.Word [string, string, integer]

---@param line string
---@return string[] cells
local function split_cells(line)
  -- A bar that is escaped or inside code belongs to its cell. Until the line is split, a line break stands for it.
  local protected = vim.trim(line):gsub("\\|", "\n"):gsub("`[^`]+`", function(code)
    return (code:gsub("|", "\n"))
  end)
  return vim.tbl_map(function(cell)
    return (vim.trim((cell:gsub("\n", "|"))))
  end, vim.split(protected:gsub("^|", ""):gsub("|$", ""), "|", { plain = true }))
end

---@param text string
---@param group string The highlight group of text that has no markup.
---@param words vantage.Word[] The words are appended to this list.
---@return vantage.Word[] words
local function read_words(text, group, words)
  while text ~= "" do
    local from, to, inner = text:find("%*%*(%S.-)%*%*")
    local code_from, code_to, code = text:find("`([^`]+)`")
    local is_code = code_from ~= nil and (not from or code_from < from)
    if is_code then
      from, to, inner = code_from, code_to, code
    end
    for space, word in text:sub(1, (from or 0) - 1):gsub("<br ?/?>", " "):gmatch("( *)([^ ]*)") do
      words[#words + 1] = space ~= "" and { " ", group, 1 } or nil
      words[#words + 1] = word ~= "" and { word, group, api.nvim_strwidth(word) } or nil
    end
    if is_code then
      for word in inner:gmatch("[^ ]* ?") do
        words[#words + 1] = word ~= "" and { word, MARKUP["`"], api.nvim_strwidth(word) } or nil
      end
    elseif from then
      read_words(inner, MARKUP["**"], words)
    end
    text = to and text:sub(to + 1) or ""
  end
  return words
end

---@param words vantage.Word[]
---@return integer
local function width_of(words)
  local width = 0
  for _, word in ipairs(words) do
    width = width + word[3]
  end
  return width
end

---@param word vantage.Word
---@param width integer
---@return vantage.Word[] pieces The word, or its characters if it is wider than a column.
local function pieces_of(word, width)
  if word[3] <= width then
    return { word }
  end
  return vim.tbl_map(function(character)
    return { character, word[2], api.nvim_strwidth(character) }
  end, vim.fn.split(word[1], [[\zs]]))
end

---@param words vantage.Word[]
---@param width integer
---@return vantage.Word[][] lines
local function wrap(words, width)
  local lines = { {} }
  local used = 0
  for _, word in ipairs(words) do
    for _, piece in ipairs(pieces_of(word, width)) do
      if used + piece[3] > width then
        lines[#lines + 1] = {}
        used = 0
      end
      if used > 0 or piece[1] ~= " " then
        table.insert(lines[#lines], piece)
        used = used + piece[3]
      end
    end
  end
  return lines
end

---Appends a chunk to a row. Neighbours with the same highlight become one chunk, which saves extmarks.
---@param row vantage.Row
---@param text string
---@param group string
local function append(row, text, group)
  if row[1] and row[#row][2] == group then
    row[#row][1] = row[#row][1] .. text
  else
    row[#row + 1] = { text, group }
  end
end

---@param cells vantage.Word[][]
---@param widths integer[]
---@param shares number[] For each column, the share of its padding that goes on the left.
---@return vantage.Row[]
local function lay_out_row(cells, widths, shares)
  local wrapped = {}
  local height = 1
  for column, width in ipairs(widths) do
    wrapped[column] = wrap(cells[column] or {}, width)
    height = math.max(height, #wrapped[column])
  end
  local rows = {}
  for index = 1, height do
    local row = { wraps = true }
    for column, width in ipairs(widths) do
      local words = wrapped[column][index] or {}
      local padding = width - width_of(words)
      local left = math.floor(padding * shares[column])
      append(row, (" "):rep(left), "")
      for _, word in ipairs(words) do
        append(row, word[1], word[2])
      end
      if column < #widths then
        append(row, (" "):rep(padding - left), "")
        append(row, SEPARATOR, "VantageRule")
      end
    end
    rows[index] = row
  end
  return rows
end

---@param body vantage.Word[][][] The cells of each row, starting with the header.
---@param shares number[]
---@param width integer
---@return vantage.Row[]
local function lay_out(body, shares, width)
  local widths = {}
  for column in ipairs(shares) do
    widths[column] = 1
    for _, cells in ipairs(body) do
      widths[column] = math.max(widths[column], width_of(cells[column] or {}))
    end
  end
  local limit = math.max(chunks.width_limit(widths, width - SEPARATOR_CELLS * (#widths - 1)), MIN_COLUMN_CELLS)
  local is_wrapped = false
  local rules = {}
  for column, natural in ipairs(widths) do
    is_wrapped = is_wrapped or natural > limit
    widths[column] = math.min(natural, limit)
    rules[column] = ("─"):rep(widths[column])
  end
  local rule = { { table.concat(rules, "─┼─"), "VantageRule" }, wraps = true }
  local rows = {}
  for index, cells in ipairs(body) do
    rows[#rows + 1] = (index == 2 or index > 2 and is_wrapped) and rule or nil
    vim.list_extend(rows, lay_out_row(cells, widths, shares))
  end
  return rows
end

---@param line string The line below a table's header.
---@return number[]? shares Nil unless each cell of the line is made of dashes.
local function read_alignments(line)
  local shares = {}
  for column, cell in ipairs(split_cells(line)) do
    local left, right = cell:match("^(:?)%-+(:?)$")
    if not left then
      return nil
    end
    shares[column] = right == "" and 0 or (left == "" and 1 or 0.5)
  end
  return shares
end

---@param line string
---@param columns integer
---@param group string
---@return vantage.Word[][] cells The text of any further cells stays in the last one.
local function read_row(line, columns, group)
  local texts = split_cells(chunks.printable(vim.trim(line)))
  local cells = {}
  for column = 1, math.min(columns, #texts) do
    cells[column] = read_words(column < columns and texts[column] or table.concat(texts, " | ", column), group, {})
  end
  return cells
end

---@param lines string[]
---@param first integer
---@param last integer
---@return vantage.Table?
local function read_table(lines, first, last)
  local shares = read_alignments(lines[first + 1])
  if not shares or #shares ~= #split_cells(lines[first]) or last - first > MAX_ROWS + 1 then
    return nil
  end
  local body = { read_row(lines[first], #shares, "VantageTitle") }
  for number = first + 2, last do
    body[#body + 1] = read_row(lines[number], #shares, "")
  end
  local function layout(width)
    return lay_out(body, shares, width)
  end
  return { first = first, last = last, layout = layout }
end

---@param lines string[]
---@return vantage.Table[] tables The tables outside code blocks.
function M.find(lines)
  local tables = {}
  local outline ---@type vantage.Outline?
  local number = 2
  while number <= #lines do
    local line = lines[number]
    if line:find("|", 1, true) and line:find("^ ? ? ?[|:-][%s|:-]*$") and lines[number - 1]:find("|", 1, true) then
      local first = number - 1
      while lines[number + 1] and lines[number + 1]:find("|", 1, true) do
        number = number + 1
      end
      outline = outline or Outline.new()
      outline:extend(lines)
      tables[#tables + 1] = not outline:fence_around(first) and read_table(lines, first, number) or nil
    end
    number = number + 1
  end
  return tables
end

return M
