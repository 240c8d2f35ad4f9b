-- A float at the cursor that shows some rows until the cursor moves. It does not take the focus.
local chunks = require("vantage.ui.chunks")
local config = require("vantage.config")
local render = require("vantage.threads.render")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local MAX_WIDTH = 80

local peek ---@type integer? The float's window.

function M.close()
  if peek and api.nvim_win_is_valid(peek) then
    api.nvim_win_close(peek, true)
  end
end

---@param title string
---@param rows vantage.ThreadRow[]
function M.open(title, rows)
  M.close()
  local buf = window.scratch("wipe")
  render.write(buf, rows, {})
  local width = math.max(1, math.min(MAX_WIDTH, vim.o.columns - 4))
  local row = vim.fn.screenpos(0, vim.fn.line("."), vim.fn.col(".")).row
  local is_above = row > vim.o.lines / 2
  local room = math.max(1, (is_above and row - 1 or vim.o.lines - vim.o.cmdheight - row) - 3)
  local border = config.ui.output.border
  local win = api.nvim_open_win(buf, false, {
    relative = "cursor",
    anchor = is_above and "SW" or "NW",
    row = is_above and 0 or 1,
    col = 0,
    width = width,
    height = 1,
    style = "minimal",
    border = border,
    title = border ~= "none" and " " .. chunks.line(title, width - 2) .. " " or nil,
  })
  peek = win
  window.set_prose_options(win, { conceallevel = 0, foldcolumn = "0" })
  vim.bo[buf].syntax = "markdown"
  window.fit(win, 1, room)

  local origin = { api.nvim_get_current_win(), api.nvim_win_get_cursor(0) }
  api.nvim_create_autocmd({ "CursorMoved", "InsertEnter", "BufLeave" }, {
    group = api.nvim_create_augroup("vantage.threads.peek", {}),
    callback = function(event)
      -- Neovim reports a move that came before the float only afterwards.
      local has_stayed = vim.deep_equal(origin, { api.nvim_get_current_win(), api.nvim_win_get_cursor(0) })
      if event.event == "CursorMoved" and has_stayed then
        return
      end
      M.close()
      return true
    end,
  })
end

return M
