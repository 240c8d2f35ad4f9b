-- Places the chat's two windows: in a split, in floats, or in a tab page of their own.
local config = require("vantage.config")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local INPUT_MIN_HEIGHT = 3
local INPUT_MAX_HEIGHT = 12
---With fewer columns than this, the position `auto` means below instead of right.
local SIDE_BY_SIDE_COLUMNS = 110
---Lower than Neovim's default, so that answers, approvals and pickers open on top of the chat.
local FLOAT_ZINDEX = 40
local BORDER = 2
local BAR = 1
---How many lines of code stay visible when the transcript grows to show an approval.
local CODE_MIN_HEIGHT = 3

---@return integer
local function input_min_height()
  return window.is_screen_short() and 1 or INPUT_MIN_HEIGHT
end

---@param input_height integer The input's height, including its bar.
---@return vim.api.keyset.win_config above
---@return vim.api.keyset.win_config below
local function floats(input_height)
  local output = config.ui.output
  local rows = vim.o.lines - vim.o.cmdheight - 1
  local border = output.border == "none" and 0 or BORDER
  local width = window.cells(output.width, vim.o.columns - border)
  local total = math.max(window.cells(0.9, rows), input_height + 2 * border + BAR + 1)
  local top = math.max(0, math.floor((rows - total) / 2))
  local height = total - input_height - 2 * border
  local both = { relative = "editor", width = width, col = math.floor((vim.o.columns - width - border) / 2) }
  both.border = output.border
  both.zindex = FLOAT_ZINDEX
  return vim.tbl_extend("error", both, { row = top, height = height }),
    vim.tbl_extend("error", both, { row = top + height + border, height = input_height })
end

---@param command string
---@param buf integer
---@return integer? win
local function open_by(command, buf)
  local tabs = #api.nvim_list_tabpages()
  local win = require("vantage.ui.command_window").open(command, buf)
  vim.t.vantage_chat = #api.nvim_list_tabpages() > tabs or vim.t.vantage_chat
  return win
end

---@param buf integer
---@param position vantage.Position
---@param below integer? The input's window, if it is still there.
---@return integer win
function M.open_transcript(buf, position, below)
  local chat = config.ui.chat
  if type(position) == "table" then
    return not below and open_by(position.cmd, buf) or M.open_transcript(buf, "auto", below)
  elseif below and not window.is_float(below) then
    return api.nvim_open_win(buf, false, { win = below, split = "above" })
  elseif below or position == "float" then
    return api.nvim_open_win(buf, false, (floats(input_min_height() + BAR)))
  elseif position == "tab" then
    vim.cmd.sbuffer({ count = buf, mods = { tab = vim.fn.tabpagenr() } })
    vim.t.vantage_chat = true
    return api.nvim_get_current_win()
  end
  local side = position
  if side == "auto" then
    side = vim.o.columns >= SIDE_BY_SIDE_COLUMNS and "right" or "below"
  end
  local where = { win = -1, split = side }
  if side == "left" or side == "right" then
    where.width = window.cells(chat.width, vim.o.columns)
  else
    -- On a short screen, the configured height includes the input, the bars and the status lines.
    where.height =
      math.max(window.cells(chat.height, vim.o.lines) + (window.is_screen_short() and -1 or INPUT_MIN_HEIGHT), 1)
  end
  return api.nvim_open_win(buf, false, where)
end

---@param buf integer
---@param above integer The transcript's window.
---@return integer win
function M.open_input(buf, above)
  local height = input_min_height() + BAR
  local where = window.is_float(above) and select(2, floats(height))
    or { win = above, split = "below", height = height }
  return api.nvim_open_win(buf, false, where)
end

---Resizes the input to fit its text.
---@param above integer
---@param below integer
function M.arrange(above, below)
  window.fit(below, input_min_height(), math.min(INPUT_MAX_HEIGHT, math.floor(vim.o.lines / 3)))
  if window.is_float(above) and window.is_float(below) then
    local upper, lower = floats(api.nvim_win_get_height(below))
    api.nvim_win_set_config(above, upper)
    api.nvim_win_set_config(below, lower)
  end
end

---Makes a transcript below the code high enough to show its rows from `row` on, as far as the code can spare the lines.
---@param win integer
---@param row integer
---@return fun()? restore It does nothing if the user has resized the window meanwhile.
function M.make_room(win, row)
  local above = api.nvim_win_call(win, function()
    return vim.fn.win_getid(vim.fn.winnr("k"))
  end)
  if window.is_float(win) or above == win then
    return nil
  end
  local missing = api.nvim_win_text_height(win, { start_row = row }).all - vim.fn.winheight(win)
  local added = math.min(missing, vim.fn.winheight(above) - CODE_MIN_HEIGHT)
  if added <= 0 then
    return nil
  end
  vim.fn.win_move_statusline(above, -added)
  local height = api.nvim_win_get_height(win)
  return function()
    if api.nvim_win_is_valid(win) and api.nvim_win_get_height(win) == height and vim.fn.win_id2win(above) > 0 then
      vim.fn.win_move_statusline(above, added)
    end
  end
end

---Closes a window, unless that would exit Neovim or close a tab page that was not opened for the chat.
---@param win integer?
---@return boolean closed
function M.close(win)
  if not (win and api.nvim_win_is_valid(win)) then
    return true
  end
  local tab = api.nvim_win_get_tabpage(win)
  local may = vim.t[tab].vantage_chat and #api.nvim_list_tabpages() > 1
  for _, other in ipairs(api.nvim_tabpage_list_wins(tab)) do
    may = may or other ~= win and not window.is_float(other)
  end
  if not may then
    return false
  end
  local origin = tab == api.nvim_get_current_tabpage() and api.nvim_list_tabpages()[vim.fn.tabpagenr("#")]
  api.nvim_win_close(win, true)
  if origin and not api.nvim_tabpage_is_valid(tab) then
    api.nvim_set_current_tabpage(origin)
  end
  return true
end

return M
