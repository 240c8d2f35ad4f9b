-- Opens and labels the centred floats of prompts and answers.
local chunks = require("vantage.ui.chunks")
local config = require("vantage.config")
local keys = require("vantage.ui.keys")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local BORDER = 2

---@return integer rows The greatest height that a float may have.
function M.max_height()
  return window.cells(config.ui.output.height, vim.o.lines - vim.o.cmdheight - BORDER - 1)
end

---@param max_width number
---@return vim.api.keyset.win_config
local function geometry(max_width)
  local width = math.min(max_width, window.cells(config.ui.output.width, vim.o.columns - BORDER))
  return {
    relative = "editor",
    width = width,
    -- The top stays where it is while the float grows.
    row = math.max(0, math.floor((vim.o.lines - vim.o.cmdheight - M.max_height() - BORDER) / 2)),
    col = math.floor((vim.o.columns - width - BORDER) / 2),
  }
end

---Opens and enters a float that stays centred.
---@param buf integer
---@param max_width number
---@param on_resize fun()
---@return integer win
function M.open(buf, max_width, on_resize)
  local style = { height = 1, style = "minimal", border = config.ui.output.border }
  local win = api.nvim_open_win(buf, true, vim.tbl_extend("error", geometry(max_width), style))
  api.nvim_create_autocmd("VimResized", {
    callback = function()
      if not api.nvim_win_is_valid(win) then
        return true
      end
      api.nvim_win_set_config(win, geometry(max_width))
      on_resize()
    end,
  })
  return win
end

---Writes a title and key hints on the float's border.
---@param win integer
---@param title string
---@param bindings vantage.Binding[]
---@param status? vantage.Chunk
function M.label(win, title, bindings, status)
  if config.ui.output.border == "none" then
    return
  end
  local width = api.nvim_win_get_width(win)
  local room = width - 2 - (status and api.nvim_strwidth(status[1]) or 0)
  local footer = keys.hints(bindings, width)
  api.nvim_win_set_config(win, {
    title = { { " " .. chunks.line(title, room) .. " ", "FloatTitle" }, status },
    title_pos = "center",
    footer = #footer > 0 and footer or "",
    footer_pos = "center",
  })
end

return M
