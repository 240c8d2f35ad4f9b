-- What is pasted into an agent.
local buffers = require("vantage.editor.buffers")
local scope = require("vantage.editor.scope")

local M = {}

---Lines that the user points at, taken before any picker or window can move them.
---@class vantage.Excerpt
---@field path string? Absolute.
---@field first integer?
---@field last integer?
---@field lines string[] None without a range or a selection.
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
---@param folder string Where the agent runs. A file outside it keeps its absolute path.
---@return string?
function M.reference(excerpt, folder)
  local path = excerpt.path and (vim.uv.fs_realpath(excerpt.path) or excerpt.path)
  if not path then
    return nil
  end
  local first, last = excerpt.first, excerpt.last
  local lines = not first and "" or first == last and " line " .. first or (" lines %d-%d"):format(first, last)
  return "@" .. (vim.fs.relpath(folder, path) or path) .. lines
end

---@param excerpt vantage.Excerpt
---@param folder string
---@return string
function M.selection(excerpt, folder)
  local code, fence = table.concat(excerpt.lines, "\n"), "```"
  for run in code:gmatch("```+") do
    fence = #run >= #fence and run .. "`" or fence
  end
  local reference = M.reference(excerpt, folder)
  return ("%s%s%s\n%s\n%s\n"):format(reference and reference .. "\n" or "", fence, excerpt.language, code, fence)
end

---Control characters become their pictures, so that none can end a paste or act as a key. Tabs and line feeds stay.
---@param text string
---@return string
function M.inert(text)
  local pictured = text:gsub("\r\n", "\n"):gsub("[%z\1-\8\11-\31\127]", function(control)
    return vim.fn.nr2char(control == "\127" and 0x2421 or 0x2400 + control:byte())
  end)
  return (pictured:gsub("\194[\128-\159]", "�"))
end

return M
