-- How a note looks: wrapped text behind a bar, above its line and at that line's indentation.
local chunks = require("vantage.ui.chunks")

local api = vim.api
local M = {}

local BAR = "▎ "
---The indentation gives way before the text gets narrower than this.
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
      -- A word that is wider than a row, as all of a Chinese sentence is, breaks anywhere.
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
---@param cells integer The room for text in the window.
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
