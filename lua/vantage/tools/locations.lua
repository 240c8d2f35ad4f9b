-- Neovim's lists of places, in the daemon's terms. The daemon leaves out those in secret files.
local buffers = require("vantage.editor.buffers")

local M = {}

local KINDS = { E = "error", W = "warning", I = "info", N = "note" }

---@param items table[] As in a quickfix list. Those that are in no file are left out.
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

---@param buf integer? Without it, every buffer's.
---@return vantage.Location[] errors_and_warnings
function M.diagnostics(buf)
  return M.of(vim.diagnostic.toqflist(vim.diagnostic.get(buf, { severity = { min = vim.diagnostic.severity.WARN } })))
end

return M
