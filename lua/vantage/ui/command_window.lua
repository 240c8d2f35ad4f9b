-- Opens a window by an action's own Ex command.
local notify = require("vantage.ui.notify")

local api = vim.api
local M = {}

---The cursor stays where it is, unless the command leaves the tab page.
---@param command string Such as `split` or `tabnew % | vsplit`.
---@param buf integer For the window that it ends in.
---@return integer? win Nothing if it failed, which is reported.
---@return integer[] others The other windows that it made.
function M.open(command, buf)
  local origin, tab, before = api.nvim_get_current_win(), api.nvim_get_current_tabpage(), api.nvim_list_wins()
  local ran, fault = pcall(api.nvim_command, command)
  local win = api.nvim_get_current_win()
  if not ran or vim.list_contains(before, win) then
    notify.error(("The action's `cmd` opened no window: %s"):format(ran and command or fault))
    return nil, {}
  end
  -- As `:new` leaves it.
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
