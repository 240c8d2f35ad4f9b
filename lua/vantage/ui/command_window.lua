-- Opens a window with an Ex command that the user has configured.
local notify = require("vantage.ui.notify")

local api = vim.api
local M = {}

---Runs the command, and shows `buf` in the window that it opens. The cursor stays, unless the command changes tab page.
---@param command string Such as `split` or `tabnew % | vsplit`.
---@param buf integer The buffer to show.
---@return integer? win Nil if the command failed. The user is told.
---@return integer[] others The other windows that the command opened.
function M.open(command, buf)
  local origin = api.nvim_get_current_win()
  local tab = api.nvim_get_current_tabpage()
  local before = api.nvim_list_wins()
  local ran, err = pcall(api.nvim_command, command)
  local win = api.nvim_get_current_win()
  if not ran or vim.list_contains(before, win) then
    notify.error(("The action's `cmd` opened no window: %s"):format(ran and command or err))
    return nil, {}
  end
  -- `:new` leaves an empty buffer, which should not stay in the buffer list.
  if
    api.nvim_buf_get_name(0) == ""
    and not vim.bo.modified
    and #vim.fn.win_findbuf(api.nvim_get_current_buf()) == 1
  then
    vim.bo.bufhidden = vim.fn.wordcount().bytes == 0 and "wipe" or vim.bo.bufhidden
  end
  api.nvim_win_set_buf(win, buf)
  if api.nvim_get_current_tabpage() == tab and api.nvim_win_is_valid(origin) then
    api.nvim_set_current_win(origin)
  end
  return win,
    vim.tbl_filter(function(other)
      return other ~= win and not vim.list_contains(before, other)
    end, api.nvim_list_wins())
end

return M
