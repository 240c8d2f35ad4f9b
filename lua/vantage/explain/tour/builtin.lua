-- The built-in viewer of tours: a tab page with read-only copies of a file's two sides, in diff mode.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local keys = require("vantage.ui.keys")
local notify = require("vantage.ui.notify")
local window = require("vantage.ui.window")

local api = vim.api

---@class vantage.TwoPanes: vantage.TourViewer
---@field private tour vantage.DiffTour
---@field private panes vantage.Panes?
---@field private buffers table<string, integer> By side.
---@field private file string?
---@field private behind boolean?
---@field private abandon fun()? Drops the request under way.
local TwoPanes = {}
TwoPanes.__index = TwoPanes

---@param tour vantage.DiffTour
---@param behind? boolean The first `show` leaves the cursor where it is.
---@return vantage.TwoPanes
function TwoPanes.new(tour, behind)
  return setmetatable({ tour = tour, buffers = {}, behind = behind }, TwoPanes)
end

---@param file string
---@param on_shown fun(panes: vantage.Panes)
function TwoPanes:show(file, on_shown)
  if self.abandon then
    self.abandon()
  end
  if self:is_open() and self.file == file then
    return on_shown(self.panes)
  end
  local behind = self.behind
  self.behind = nil
  local query = { workspace = self.tour.repository or self.tour.root }
  local body = { comparison = self.tour.comparison, file = file }
  local request = { method = "POST", path = "/v1/comparison/file", query = query, body = body }
  self.abandon = client.request(request, function(problem, sides)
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
    if behind then
      api.nvim_set_current_win(origin)
    end
    on_shown(self.panes)
  end)
end

function TwoPanes:close()
  if self.abandon then
    self.abandon()
  end
  for _, buf in pairs(self.buffers) do
    if api.nvim_buf_is_valid(buf) then
      api.nvim_buf_delete(buf, { force = true })
    end
  end
end

---@private
---@return boolean
function TwoPanes:is_open()
  return self.panes ~= nil
    and vim.iter(pairs(self.panes)):all(function(side, win)
      return api.nvim_win_is_valid(win) and api.nvim_win_get_buf(win) == self.buffers[side]
    end)
end

---@private
---@param side "left"|"right"
---@param lines string[]
---@param label string
function TwoPanes:fill(side, lines, label)
  local buf, win, bindings = window.scratch("wipe"), self.panes[side], self:bindings()
  api.nvim_buf_set_lines(buf, 0, -1, false, lines)
  vim.bo[buf].modifiable = false
  -- Commands that are given here are about this text, and not about some file in another window.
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
  -- A stop may be in lines that did not change, and a fold that is open on one side only would part the two.
  window.set(win, { foldenable = false, foldcolumn = "0", number = true })
  window.set(win, { winbar = chunks.bar(title), statusline = "%=" .. chunks.bar(hints) })
end

---@private
---@return vantage.Binding[]
function TwoPanes:bindings()
  local keymaps = config.ui.diff_tour.keymaps
  local tour = require("vantage.explain.tour")
  local function close()
    self:close()
  end
  local function edit()
    local line, path = api.nvim_win_get_cursor(self.panes.right)[1], vim.fs.joinpath(self.tour.root, self.file)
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

return TwoPanes
