-- Writes references in the `@path` notation of prompts.
local scope = require("vantage.editor.scope")

local M = {}

---@class vantage.Reference
---@field path? string
---@field start_line? integer
---@field end_line? integer

---@param path string
---@return string
local function within_workspace(path)
  local prefix = scope.root():gsub("/?$", "/", 1)
  for _, spelling in ipairs({ path, vim.uv.fs_realpath(path) or path }) do
    if vim.startswith(spelling, prefix) then
      return spelling:sub(#prefix + 1)
    end
  end
  return path
end

---@param spec vantage.Reference
---@return string?
function M.format(spec)
  local path = spec.path
  local first = spec.start_line
  local last = spec.end_line
  if not path or path == "" then
    return nil
  end
  local reference = "@" .. (vim.startswith(path, "/") and within_workspace(path) or path)
  return reference .. M.line_suffix(first, last)
end

---@param first integer?
---@param last integer?
---@return string suffix Such as " lines 3-7". Empty if there are no lines.
function M.line_suffix(first, last)
  if not first then
    return ""
  elseif not last or last == first then
    return (" line %d"):format(first)
  end
  return (" lines %d-%d"):format(first, last)
end

return M
