-- Renders a note as wrapped text behind a bar, with the indentation of its line.
local chunks = require("vantage.ui.chunks")

local api = vim.api
local M = {}

local BAR = "▎ "
---The indentation shrinks so that the text keeps at least this width.
local LEAST_CELLS = 30

for group, target in pairs({ VantageNote = "DiagnosticVirtualTextInfo", VantageNoteStale = "Comment" }) do
  api.nvim_set_hl(0, group, { link = target, default = true })
end

---@param text string
---@param cells integer
---@return string[]
function M.wrap(text, cells)
  local rows = {}
  for paragraph in vim.gsplit(vim.trim(text), "\n", { plain = true }) do
    local row = ""
    for word in chunks.line(paragraph):gmatch("[^ ]+") do
      if row == "" or api.nvim_strwidth(row .. " " .. word) > cells then
        rows[#rows + 1], row = row ~= "" and row or nil, ""
      else
        row = row .. " "
      end
      -- A word that is wider than a row is broken anywhere. A Chinese sentence counts as one word.
      for _, piece in ipairs(api.nvim_strwidth(word) > cells and vim.fn.split(word, [[\zs]]) or { word }) do
        if row ~= "" and api.nvim_strwidth(row .. piece) > cells then
          rows[#rows + 1], row = row, ""
        end
        row = row .. piece
      end
    end
    rows[#rows + 1] = row
  end
  return rows
end

---@param note vantage.Note
---@param indent integer
---@param cells integer The width of the window's text area.
---@return vantage.Chunk[][]
function M.rows(note, indent, cells)
  indent = math.max(0, math.min(indent, cells - LEAST_CELLS))
  cells = math.max(1, math.min(cells - indent - api.nvim_strwidth(BAR), note.max_cells or math.huge))
  local rows = M.wrap((note.stale and "[stale] " or "") .. note.text, cells)
  if note.stale and note.anchor ~= "" then
    rows[#rows + 1] = chunks.line("was: " .. note.anchor, cells)
  end
  return vim.tbl_map(function(row)
    return { { (" "):rep(indent), "Normal" }, { BAR .. row, note.stale and "VantageNoteStale" or "VantageNote" } }
  end, rows)
end

return M
