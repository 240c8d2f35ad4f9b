-- The `@path` notation of prompts.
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
  local path, first, last = spec.path, spec.start_line, spec.end_line
  if not path or path == "" then
    return nil
  end
  local reference = "@" .. (vim.startswith(path, "/") and within_workspace(path) or path)
  if not first then
    return reference
  elseif not last or last == first then
    return ("%s line %d"):format(reference, first)
  end
  return ("%s lines %d-%d"):format(reference, first, last)
end

return M
