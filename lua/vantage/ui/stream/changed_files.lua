-- Builds the rows that show changed files: their counts of lines, and their short diffs.
require("vantage.ui.diff_highlights")
local chunks = require("vantage.ui.chunks")

local M = {}

local KINDS = { created = " (new)", deleted = " (deleted)" }

---Appends the numbers of added and removed lines to a row.
---@param row vantage.Row
---@param lines vantage.LineCounts?
---@return vantage.Row row
function M.add_counts(row, lines)
  if lines then
    row[#row + 1] = { " +" .. lines.added, "VantageSignAdded" }
    row[#row + 1] = { " -" .. lines.removed, "VantageSignRemoved" }
  end
  return row
end

---@param file vantage.FileSummary
---@return vantage.Target?
function M.target(file)
  local first_added = vim.iter(file.diff or {}):find(function(line)
    return line.added and line.line == file.line
  end)
  return file.kind ~= "deleted" and { path = file.path, line = file.line, text = first_added and first_added.text }
    or nil
end

---@param file vantage.FileSummary
---@return vantage.Row
local function name_row(file)
  local name = chunks.line((file.renamed_from and file.renamed_from .. " → " or "") .. file.path)
  local row = { { "  " .. name, "" }, { KINDS[file.kind] or "", "VantageMuted" }, target = M.target(file) }
  return M.add_counts(row, file.lines)
end

---@param file vantage.FileSummary
---@return vantage.Row[] rows The lines lose the indentation that all of them have.
local function diff_rows(file)
  local texts = {}
  local indent = math.huge
  for index, line in ipairs(file.diff) do
    texts[index] = chunks.printable(line.text)
    indent = math.min(indent, texts[index]:find("%S") or indent)
  end
  local digits = #tostring(file.diff[#file.diff].line)
  local rows = {} ---@type vantage.Row[]
  for index, line in ipairs(file.diff) do
    rows[index] = {
      { ("  %" .. digits .. "s "):format(line.added and line.line or ""), "VantageMuted" },
      line.added and { "+ ", "VantageSignAdded" } or { "- ", "VantageSignRemoved" },
      { texts[index]:sub(math.min(indent, #texts[index] + 1)), "" },
      background = line.added and "VantageAdded" or "VantageRemoved",
      target = M.target(file) and { path = file.path, line = line.line, text = line.added and line.text or nil },
    }
  end
  local hidden = file.lines.added + file.lines.removed - #file.diff
  local more = ("  … %d more line%s"):format(hidden, hidden == 1 and "" or "s")
  rows[#rows + 1] = hidden > 0 and { { more, "VantageMuted" }, target = M.target(file) } or nil
  return rows
end

---@param changes vantage.ChangeSummary
---@param title string The line above the rows. If it names the only file, that file gets no row for its name.
---@return vantage.Row[]
function M.rows(changes, title)
  local rows = {}
  for _, file in ipairs(changes.files) do
    local is_named = changes.file_count == 1 and vim.endswith(title, " " .. file.path)
    rows[#rows + 1] = not is_named and name_row(file) or nil
    vim.list_extend(rows, file.diff and file.kind ~= "deleted" and diff_rows(file) or {})
  end
  local unlisted = changes.file_count - #changes.files
  local more = ("  … %d more file%s"):format(unlisted, unlisted == 1 and "" or "s")
  rows[#rows + 1] = unlisted > 0 and { { more, "VantageMuted" } } or nil
  return rows
end

return M
