-- The float that shows the chat's todos or sub-agents, and updates while it is open.
local float = require("vantage.ui.float")
local keys = require("vantage.ui.keys")
local notify = require("vantage.ui.notify")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local MAX_WIDTH = 100

---@class vantage.ProgressView
---@field buf integer
---@field bindings vantage.Binding[]
---@field fill fun()

local windows = {} ---@type table<string, integer?>

---@param title string
---@param progress vantage.Progress
---@param pane vantage.ProgressView
local function open(title, progress, pane)
  local function close()
    api.nvim_win_close(0, true)
  end
  local bindings = vim.list_extend(vim.list_slice(pane.bindings), { { keys = "q", label = "close", action = close } })
  local win ---@type integer
  local function draw()
    if api.nvim_win_is_valid(win) then
      pane.fill()
      float.label(win, title, bindings)
      window.fit(win, 3, float.max_height())
    end
  end
  vim.cmd.stopinsert()
  win = float.open(pane.buf, MAX_WIDTH, draw)
  windows[title], progress.watchers[title] = win, draw
  window.set_prose_options(win, { conceallevel = 0, foldcolumn = "0", cursorline = true })
  keys.bind(pane.buf, bindings)
  draw()
  vim.bo[pane.buf].filetype = "vantage-" .. title:lower()
end

---@param title string
---@param how string "open" or "close". Anything else toggles the float.
---@param make fun(board: vantage.Progress, session: string): vantage.ProgressView
function M.show(title, how, make)
  local win = windows[title]
  if win and api.nvim_win_is_valid(win) then
    if how == "open" then
      return api.nvim_set_current_win(win)
    end
    return api.nvim_win_close(win, true)
  end
  local conversation = require("vantage.chat").current().conversation
  local session = conversation.session
  if how == "close" then
    return
  elseif not session then
    return notify.info("This conversation has no prompt yet.")
  end
  local progress = conversation:progress()
  progress:load(session, function()
    open(title, progress, make(progress, session))
  end)
end

return M
