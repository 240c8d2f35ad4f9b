-- Lists the files whose text in this Neovim differs from the disk.
local buffers = require("vantage.editor.buffers")

local api = vim.api
local M = {}

---@return table<string, integer> buffers By absolute path.
local function modified()
  local found = {}
  for _, buf in ipairs(buffers.loaded()) do
    if buffers.is_unsaved(buf) then
      found[buffers.name(buf)] = buf
    end
  end
  return found
end

---@return string[]
function M.paths()
  local paths = vim.tbl_keys(modified())
  table.sort(paths)
  return paths
end

---@param buf integer
---@return string text Each line, followed by a newline.
function M.contents(buf)
  local lines = api.nvim_buf_get_lines(buf, 0, -1, false)
  lines[#lines + 1] = ""
  return table.concat(lines, "\n")
end

---@param params { path: string }
---@return { text: string, version: integer }?
function M.text(params)
  local buf = modified()[params.path]
  return buf and { text = M.contents(buf), version = api.nvim_buf_get_changedtick(buf) }
end

return M
