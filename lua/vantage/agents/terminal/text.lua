-- Builds the text that is pasted into a terminal agent.
local buffers = require("vantage.editor.buffers")
local scope = require("vantage.editor.scope")

local M = {}

---The lines that the user selected. They are copied before a picker or another window can change the selection.
---@class vantage.Excerpt
---@field path string? An absolute path.
---@field first integer?
---@field last integer?
---@field lines string[] Empty if there is no range or selection.
---@field language string
---@field unsaved boolean

---@param opts vantage.CommandOpts
---@return vantage.Excerpt
function M.excerpt(opts)
  local source, first, last = scope.lines(opts)
  if scope.visual_range() then
    vim.cmd.normal({ vim.keycode("<Esc>"), bang = true })
  end
  local has_lines = source ~= "cursor"
  local buf = vim.api.nvim_win_get_buf(not has_lines and scope.file_window() or 0)
  return {
    path = buffers.file(buf),
    first = has_lines and first or nil,
    last = has_lines and last or nil,
    lines = has_lines and vim.api.nvim_buf_get_lines(buf, first - 1, last, false) or {},
    language = vim.bo[buf].filetype,
    unsaved = vim.bo[buf].modified,
  }
end

---@param excerpt vantage.Excerpt
---@param folder string The agent's working folder. A file outside that folder keeps its absolute path.
---@return string?
function M.reference(excerpt, folder)
  local path = excerpt.path and (vim.uv.fs_realpath(excerpt.path) or excerpt.path)
  if not path then
    return nil
  end
  local lines = require("vantage.editor.reference").line_suffix(excerpt.first, excerpt.last)
  return "@" .. (vim.fs.relpath(folder, path) or path) .. lines
end

---@param excerpt vantage.Excerpt
---@param folder string
---@return string
function M.selection(excerpt, folder)
  local code = table.concat(excerpt.lines, "\n")
  local fence = "```"
  for run in code:gmatch("```+") do
    fence = #run >= #fence and run .. "`" or fence
  end
  local reference = M.reference(excerpt, folder)
  return ("%s%s%s\n%s\n%s\n"):format(reference and reference .. "\n" or "", fence, excerpt.language, code, fence)
end

---Replaces control characters with visible symbols, so that none can end a paste or act as a key. Tabs and line feeds
---stay.
---@param text string
---@return string
function M.escape_controls(text)
  local pictured = text:gsub("\r\n", "\n"):gsub("[%z\1-\8\11-\31\127]", function(control)
    return vim.fn.nr2char(control == "\127" and 0x2421 or 0x2400 + control:byte())
  end)
  return (pictured:gsub("\194[\128-\159]", "�"))
end

return M
