-- Shows locations from the daemon as a quickfix list.
local chunks = require("vantage.ui.chunks")
local idle = require("vantage.ui.idle")

local api = vim.api
local M = {}

---@class vantage.Stop
---@field file string
---@field line integer
---@field anchor string
---@field description string
---@field stale boolean
---@field side? "left"|"right" Set in a diff tour.

---@class vantage.Tour
---@field root string
---@field stops vantage.Stop[]

---Opens the quickfix window. The cursor stays where it is.
---@param count integer The number of entries in the list.
function M.open(count)
  idle.run(function()
    local win = api.nvim_get_current_win()
    vim.cmd.copen({ count = math.min(math.max(count, 3), 10), mods = { split = "botright" } })
    api.nvim_set_current_win(win)
  end)
end

---Adds a list, and opens it.
---@param title string
---@param tour vantage.Tour
function M.show(title, tour)
  local items = vim.tbl_map(function(stop)
    local text = (stop.stale and "[stale] " or "") .. chunks.line(stop.description)
    return { filename = vim.fs.joinpath(tour.root, stop.file), lnum = stop.line, text = text }
  end, tour.stops)
  vim.fn.setqflist({}, " ", { title = chunks.line(title), items = items, nr = "$" })
  M.open(#items)
end

return M
