-- Creates, configures and sizes Vantage's buffers and windows.
require("vantage.ui.highlights")

local api = vim.api
local M = {}

local SHORT_SCREEN_LINES = 30

local PLAIN = {
  number = false,
  relativenumber = false,
  signcolumn = "no",
  statuscolumn = "",
  colorcolumn = "",
  cursorline = false,
  cursorcolumn = false,
  list = false,
  spell = false,
  diff = false,
  scrollbind = false,
  cursorbind = false,
  wrap = true,
  linebreak = true,
  breakindent = true,
  breakindentopt = "list:-1",
  showbreak = "NONE",
  smoothscroll = true,
  scrolloff = 0,
  conceallevel = 2,
  concealcursor = "nc",
  foldenable = true,
  foldmethod = "manual",
  foldcolumn = "1",
  foldtext = "",
  fillchars = "eob: ,fold: ,foldopen:▾,foldclose:▸,foldsep: ",
  winhighlight = "Folded:VantageMuted,FoldColumn:VantageMuted,WinBar:VantageBar,WinBarNC:VantageBar",
}

---@param hidden "hide"|"wipe"
---@return integer buf An unlisted buffer with modelines off.
function M.scratch(hidden)
  local buf = api.nvim_create_buf(false, true)
  vim.bo[buf].bufhidden = hidden
  vim.bo[buf].modeline = false
  vim.b[buf].vantage_buffer = true
  -- The wrapped lines of a list item are indented to align with its text.
  vim.bo[buf].formatlistpat = [[^\s*\%([-*+>]\|\d\+[.)]\)\s\+]]
  return buf
end

---Sets options for as long as the window shows its present buffer.
---@param win integer
---@param options table<string, any>
function M.set(win, options)
  for name, value in pairs(options) do
    api.nvim_set_option_value(name, value, { win = win, scope = "local" })
  end
end

---Sets the options that suit prose, and then `options`.
---@param win integer
---@param options? table<string, any>
function M.set_prose_options(win, options)
  M.set(win, vim.tbl_extend("force", PLAIN, options or {}))
end

---@param size number A fraction of `total`, or cells if above 1.
---@param total integer
---@return integer
function M.cells(size, total)
  return math.max(1, math.min(total, math.floor(size > 1 and size or size * total)))
end

---@param buf integer
---@return integer? win A window that shows the buffer in this tab page.
function M.showing(buf)
  local win = vim.fn.bufwinid(buf)
  return win ~= -1 and win or nil
end

---@return boolean is_short Whether the screen has so few lines that the chat must save rows.
function M.is_screen_short()
  return vim.o.lines < SHORT_SCREEN_LINES
end

---@param win integer
---@return boolean
function M.is_float(win)
  return api.nvim_win_get_config(win).relative ~= ""
end

---Resizes a window to fit its text, within limits.
---@param win integer
---@param least integer
---@param most integer
function M.fit(win, least, most)
  local buf = api.nvim_win_get_buf(win)
  local count = api.nvim_buf_line_count(buf)
  local full_rows = vim.wo[win].wrap and api.nvim_buf_get_offset(buf, count) / api.nvim_win_get_width(win) or 0
  -- A very long text is not measured, since that is slow and the text would not fit even with its folds closed.
  local rows = math.max(count, full_rows) > 20 * most and most or api.nvim_win_text_height(win, {}).all
  local height = math.max(least, math.min(rows, most))
  if height ~= vim.fn.winheight(win) then
    api.nvim_win_set_height(win, height + vim.fn.getwininfo(win)[1].winbar)
    if rows <= most then
      api.nvim_win_call(win, function()
        vim.fn.winrestview({ topline = 1, skipcol = 0 })
      end)
    end
  end
end

return M
