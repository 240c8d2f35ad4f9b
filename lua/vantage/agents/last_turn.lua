-- `:VantageLastTurn`: opens the file into which another agent has copied its last reply.
local config = require("vantage.config")
local file = require("vantage.monitor.file")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

---@return integer? buf
function M.open()
  local path = vim.fs.normalize(config.last_turn.path, { expand_env = false })
  path = vim.startswith(path, "/") and path or vim.fs.joinpath(scope.root(), path)
  if (vim.uv.fs_stat(path) or {}).type ~= "file" then
    notify.info(("There is no %s. The skill vantage-last-turn-to-doc writes it."):format(path))
    return nil
  end
  local win = file.window()
  if win then
    vim.api.nvim_set_current_win(win)
  else
    vim.cmd("topleft new")
  end
  local buf = file.show(path, 0)
  vim.bo[buf].autoread = true
  return buf
end

return M
