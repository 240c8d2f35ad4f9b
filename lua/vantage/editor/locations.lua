-- Converts between Neovim's quickfix items and the daemon's locations. The daemon removes those in secret files.
local buffers = require("vantage.editor.buffers")

local M = {}

---@class vantage.Location
---@field path string
---@field line integer
---@field text string
---@field kind? string

local KINDS = { E = "error", W = "warning", I = "info", N = "note" }

---@param items table[] Quickfix items. An item that has no file is left out.
---@return vantage.Location[]
function M.of(items)
  local locations = {}
  for _, item in ipairs(items) do
    local path = item.filename or item.bufnr > 0 and vim.api.nvim_buf_is_valid(item.bufnr) and buffers.file(item.bufnr)
    if path then
      local kind = KINDS[(item.type or ""):upper()]
      table.insert(locations, { path = path, line = math.max(item.lnum, 1), text = item.text or "", kind = kind })
    end
  end
  return locations
end

---@param path string? Nil means all buffers.
---@return vantage.Location[] errors_and_warnings
function M.diagnostics(path)
  local buf = path and buffers.find(path)
  if path and not buf then
    return {}
  end
  return M.of(vim.diagnostic.toqflist(vim.diagnostic.get(buf, { severity = { min = vim.diagnostic.severity.WARN } })))
end

---Shows locations as a new quickfix list.
---@param title string
---@param locations vantage.Location[]
function M.show(title, locations)
  local stops = vim.tbl_map(function(item)
    return { file = item.path, line = item.line, description = (item.kind and item.kind .. ": " or "") .. item.text }
  end, locations)
  require("vantage.ui.quickfix").show(title, { root = "/", stops = stops })
end

return M
