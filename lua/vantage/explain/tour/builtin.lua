-- The built-in tour viewer: a tab page with read-only copies of a file's old and new text, in diff mode.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local keys = require("vantage.ui.keys")
local notify = require("vantage.ui.notify")
local window = require("vantage.ui.window")

local api = vim.api

---@class vantage.BuiltinViewer: vantage.TourViewer
---@field private tour vantage.DiffTour
---@field private panes vantage.Panes?
---@field private buffers table<string, integer> By side.
---@field private file string?
---@field private in_background boolean?
---@field private cancel_request fun()? Cancels the request that is in progress.
local BuiltinViewer = {}
BuiltinViewer.__index = BuiltinViewer

---@param tour vantage.DiffTour
---@param in_background? boolean Makes the first `show` open the tab page without moving the cursor to it.
---@return vantage.BuiltinViewer
function BuiltinViewer.new(tour, in_background)
  return setmetatable({ tour = tour, buffers = {}, in_background = in_background }, BuiltinViewer)
end

---@param file string
---@param on_shown fun(panes: vantage.Panes)
function BuiltinViewer:show(file, on_shown)
  if self.cancel_request then
    self.cancel_request()
  end
  if self:is_open() and self.file == file then
    return on_shown(self.panes)
  end
  local in_background = self.in_background
  self.in_background = nil
  local query = { workspace = self.tour.repository or self.tour.root }
  local body = { comparison = self.tour.comparison, file = file }
  local request = { method = "POST", path = "/v1/comparison/file", query = query, body = body }
  self.cancel_request = client.request(request, function(problem, sides)
    local origin = api.nvim_get_current_win()
    if problem then
      return notify.error(problem.detail)
    elseif not self:is_open() then
      self:close()
      vim.cmd("tab split")
      self.panes = { right = api.nvim_get_current_win(), left = api.nvim_open_win(0, false, { split = "left" }) }
    end
    self.file = file
    api.nvim_set_current_win(self.panes.right)
    vim.cmd.diffoff({ bang = true })
    self:fill("left", sides.left, self.tour.comparison.base.label)
    self:fill("right", sides.right, self.tour.comparison.target.label or "working tree")
    if in_background then
      api.nvim_set_current_win(origin)
    end
    on_shown(self.panes)
  end)
end

function BuiltinViewer:close()
  if self.cancel_request then
    self.cancel_request()
  end
  for _, buf in pairs(self.buffers) do
    if api.nvim_buf_is_valid(buf) then
      api.nvim_buf_delete(buf, { force = true })
    end
  end
end

---@private
---@return boolean
function BuiltinViewer:is_open()
  return self.panes ~= nil
    and vim.iter(pairs(self.panes)):all(function(side, win)
      return api.nvim_win_is_valid(win) and api.nvim_win_get_buf(win) == self.buffers[side]
    end)
end

---@private
---@param side "left"|"right"
---@param lines string[]
---@param label string
function BuiltinViewer:fill(side, lines, label)
  local buf = window.scratch("wipe")
  local win = self.panes[side]
  local bindings = self:bindings()
  api.nvim_buf_set_lines(buf, 0, -1, false, lines)
  vim.bo[buf].modifiable = false
  -- A command in this pane is about the pane's text, and not about a file in another window.
  vim.b[buf].vantage_buffer = nil
  vim.b[buf].vantage_copy_of = vim.fs.joinpath(self.tour.root, self.file)
  api.nvim_buf_set_name(buf, ("vantage://%d/%s"):format(buf, self.file))
  self.buffers[side] = buf
  api.nvim_win_set_buf(win, buf)
  vim.bo[buf].filetype = vim.filetype.match({ filename = self.file, buf = buf }) or ""
  keys.bind(buf, bindings)
  api.nvim_win_call(win, vim.cmd.diffthis)
  local title = { { " " .. chunks.line(self.file) .. " ", "VantageTitle" }, { chunks.line(label), "VantageMuted" } }
  local hints = keys.hints(bindings, api.nvim_win_get_width(win))
  -- Folds are off. A stop may be in unchanged lines, and a fold that is open on one side only would misalign the sides.
  window.set(win, { foldenable = false, foldcolumn = "0", number = true })
  window.set(win, { winbar = chunks.bar(title), statusline = "%=" .. chunks.bar(hints) })
end

---@private
---@return vantage.Binding[]
function BuiltinViewer:bindings()
  local keymaps = config.ui.diff_tour.keymaps
  local tour = require("vantage.explain.tour")
  local function close()
    self:close()
  end
  local function edit()
    local line = api.nvim_win_get_cursor(self.panes.right)[1]
    local path = vim.fs.joinpath(self.tour.root, self.file)
    self:close()
    local buf = vim.fn.bufadd(path)
    vim.bo[buf].buflisted = true
    vim.cmd.buffer({ count = buf, mods = { hide = true } })
    vim.fn.cursor(line, 1)
  end
  return {
    { keys = keymaps.next, label = "next", action = tour.next },
    { keys = keymaps.prev, label = "previous", action = tour.previous },
    { keys = keymaps.close, label = "close", action = close },
    { keys = keymaps.edit, label = "edit", action = edit },
  }
end

return BuiltinViewer
