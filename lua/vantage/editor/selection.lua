-- Reports the user's cursor and selection to an outside agent, which the user types to in another window.
local buffers = require("vantage.editor.buffers")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

---@alias vantage.TextRange { range: { start: integer, end: integer }, text: string }
---@alias vantage.Selection { path: string?, cursor: vantage.TextRange, selected: vantage.TextRange?, active: boolean }

local VISUAL_OF_SELECT = { s = "v", S = "V", ["\19"] = "\22" }

---@param from string A position in the current window, as `getpos()` takes it.
---@param to string
---@param kind string A Visual mode.
---@return vantage.TextRange?
local function excerpt(from, to, kind)
  local one = vim.fn.getpos(from)
  local other = vim.fn.getpos(to)
  -- A mark may be unset, or past the end of a buffer that has shrunk.
  local found, lines = pcall(vim.fn.getregion, one, other, { type = kind })
  local range = { start = math.min(one[2], other[2]), ["end"] = math.max(one[2], other[2]) }
  return found and { range = range, text = table.concat(lines, "\n") } or nil
end

---Returns the last Visual selection of the current buffer.
---@return vantage.TextRange?
local function last_selection()
  local kind = vim.fn.visualmode()
  return kind ~= "" and excerpt("'<", "'>", kind) or nil
end

---@param buf integer
---@return string? path For a copy of a file, such as a tour's pane, the file's path. The same privacy rules then apply.
local function path_of(buf)
  return vim.b[buf].vantage_copy_of or buffers.file(buf)
end

---@return vantage.Selection?
function M.current()
  local mode = api.nvim_get_mode().mode:sub(1, 1)
  local selecting = scope.visual_range() ~= nil
  local is_unnamed = vim.bo.buftype == "" and api.nvim_buf_get_name(0) == ""
  local here = path_of(0) ~= nil or selecting and is_unnamed
  local win = here and api.nvim_get_current_win() or scope.file_window()
  local selection
  if not win then
    return nil
  end
  local live = here and selecting and excerpt("v", ".", VISUAL_OF_SELECT[mode] or mode) or nil
  api.nvim_win_call(win, function()
    local selected = live or last_selection()
    selection = { path = path_of(0), cursor = excerpt(".", ".", "V"), selected = selected, active = live ~= nil }
  end)
  return selection
end

return M
