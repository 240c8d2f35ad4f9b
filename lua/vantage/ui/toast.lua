-- Shows a message that is too long for the command line in a float. The float takes no key or focus, and closes by
-- itself.
local config = require("vantage.config")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local MAX_WIDTH, LEAST_MS, MS_PER_BYTE, MOST_MS = 76, 3000, 40, 15000

local shown ---@type integer? The buffer of the toast on screen. Only one shows at a time.

---@param buf integer?
local function close(buf)
  if buf and api.nvim_buf_is_valid(buf) then
    -- This fails while the command-line window is open. The next toast tries again.
    pcall(api.nvim_buf_delete, buf, { force = true })
  end
end

---@param text string
---@param highlight string The highlight group of the border.
function M.show(text, highlight)
  close(shown)
  local buf = window.scratch("wipe")
  shown = buf
  api.nvim_buf_set_lines(buf, 0, -1, true, vim.split(text, "\n"))
  local win = api.nvim_open_win(buf, false, {
    relative = "editor",
    anchor = "SE",
    row = vim.o.lines - vim.o.cmdheight - 1,
    col = vim.o.columns,
    width = math.max(1, math.min(MAX_WIDTH, vim.o.columns - 2)),
    height = 1,
    style = "minimal",
    border = config.ui.output.border,
    focusable = false,
    noautocmd = true,
    zindex = 100,
  })
  window.set(win, { wrap = true, linebreak = true, winhighlight = "FloatBorder:" .. highlight })
  window.fit(win, 1, window.cells(0.5, vim.o.lines))
  local dismiss = vim.schedule_wrap(function()
    close(buf)
  end)
  vim.defer_fn(dismiss, math.min(MOST_MS, LEAST_MS + MS_PER_BYTE * #text))
  -- The toast closes when the user starts typing.
  local group = api.nvim_create_augroup("vantage.toast", {})
  api.nvim_create_autocmd({ "InsertEnter", "CmdlineEnter" }, { group = group, once = true, callback = dismiss })
end

return M
