-- Shortens an approval that is taller than its window. The start of the call always stays, since the user must read it.
local chunks = require("vantage.ui.chunks")

local api = vim.api
local M = {}

local INDENT = "  "
local REASON_LINES = 2
local LINES_PER_ANSWER = 2

---Splits a row that wraps into rows of one screen line each.
---@param row vantage.Row
---@param width integer
---@param lines vantage.Row[] The new rows are appended to this list.
local function split(row, width, lines)
  if not row.wraps or api.nvim_strwidth(chunks.text(row)) <= width then
    return table.insert(lines, row)
  end
  local line = { action = row.action }
  local room = width
  for _, chunk in ipairs(row) do
    table.insert(line, { "", chunk[2] })
    for character in chunk[1]:gmatch(".[\128-\191]*") do
      local cells = api.nvim_strwidth(character)
      if cells > room then
        table.insert(lines, line)
        line = { { INDENT, chunk[2] }, action = row.action }
        room = width - #INDENT
      end
      line[#line][1] = line[#line][1] .. character
      room = room - cells
    end
  end
  table.insert(lines, line)
end

---@param rows vantage.WaitingRows They are changed in place.
---@param width integer
---@param height integer
function M.to_size(rows, width, height)
  for _, name in ipairs({ "title", "reason", "details", "answers" }) do
    local lines = {}
    for _, row in ipairs(rows[name]) do
      local limit = name == "answers" and #lines + LINES_PER_ANSWER or math.huge
      split(row, width, lines)
      if #lines > limit then
        rows.hidden = rows.hidden + #lines - limit
        lines = vim.list_slice(lines, 1, limit)
        lines[limit] = { { chunks.cut(chunks.text(lines[limit]) .. "…", width), "" }, action = row.action }
      end
    end
    rows[name] = lines
  end
  local kept = { source = 0, title = 0, reason = 0, details = 0, answers = 0, footer = 0 }
  -- One line says how many lines are hidden.
  local room = math.max(height - 1, 1)
  -- The sections get their lines in order of importance.
  for _, claim in ipairs({
    { "title", 1 },
    { "source", 1 },
    { "answers", math.huge },
    { "footer", math.huge },
    { "reason", REASON_LINES },
    { "title", math.huge },
    { "reason", math.huge },
    { "details", math.huge },
  }) do
    local name = claim[1]
    local count = math.min(claim[2], #rows[name] - kept[name], room)
    kept[name] = kept[name] + count
    room = room - count
  end
  for name, count in pairs(kept) do
    rows.hidden = rows.hidden + #rows[name] - count
    rows[name] = vim.list_slice(rows[name], 1, count)
  end
end

return M
