-- What monitor mode does with a change unless `monitor.render` is set.
local chunks = require("vantage.ui.chunks")
local file = require("vantage.monitor.file")
local notify = require("vantage.ui.notify")

local M = {}

---@class vantage.MonitorContext
---@field path string Absolute.
---@field status string As in `git status --porcelain`.
---@field workspace string
---@field line? integer The first changed line.
---@field deleted boolean
---@field text boolean False for a binary or very large file, or a link.

---@param context vantage.MonitorContext
function M.change(context)
  local buf = file.loaded(context.path)
  local win = file.window()
  local name = chunks.line(vim.fs.relpath(context.workspace, context.path) or context.path, 200)
  if context.deleted then
    notify.info(name .. " was deleted.")
  elseif buf and vim.bo[buf].modified then
    notify.info(name .. " changed on disk. Its buffer has unsaved work, and stays as it is.")
  elseif context.text and win then
    file.show(context.path, win, context.line)
  else
    notify.info(name .. " changed.")
  end
end

---Reloads the visible files after many changes at once. Neovim checks the other files when they are next shown.
---@param workspace string
function M.flood(workspace)
  for _, win in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
    local buf = vim.api.nvim_win_get_buf(win)
    local path = vim.api.nvim_buf_get_name(buf)
    if vim.bo[buf].buftype == "" and vim.fs.relpath(workspace, path) and vim.fn.filereadable(path) == 1 then
      file.reload(buf)
    end
  end
end

return M
