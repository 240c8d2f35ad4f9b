-- Shows tours in diffview.nvim.
local notify = require("vantage.ui.notify")

local api = vim.api

---@class vantage.Diffview: vantage.TourViewer
---@field private tour vantage.DiffTour
---@field private view any Diffview's view object.
---@field private wanted { file: string, on_shown: fun(panes: vantage.Panes) }?
---@field private loading boolean
local Diffview = {}
Diffview.__index = Diffview

---@param tour vantage.DiffTour
---@return vantage.Diffview
function Diffview.new(tour)
  return setmetatable({ tour = tour, loading = false }, Diffview)
end

---@param file string
---@param on_shown fun(panes: vantage.Panes)
function Diffview:show(file, on_shown)
  self.wanted = { file = file, on_shown = on_shown }
  if not self:is_open() then
    return self:open()
  end
  api.nvim_set_current_tabpage(self.view.tabpage)
  self:advance()
end

function Diffview:close()
  if self:is_open() then
    self.view:close()
    require("diffview.lib").dispose_view(self.view)
  end
end

---@private
---@return boolean
function Diffview:is_open()
  return self.view ~= nil and api.nvim_tabpage_is_valid(self.view.tabpage)
end

---@private
function Diffview:open()
  local base = self.tour.comparison.base
  local target = self.tour.comparison.target
  local range = target.kind == "commit" and base.commit .. ".." .. target.commit or base.commit
  -- Diffview expands the path, so it is escaped.
  local arguments = { range, "-C=" .. vim.fn.fnameescape(self.tour.root), "--untracked-files=no" }
  -- If Diffview returns no view, it has already shown the reason.
  self.view = require("diffview.lib").diffview_open(arguments)
  self.loading = true
  if not self.view then
    return
  end
  self.view.emitter:on("file_open_pre", function()
    self.loading = true
  end)
  local function on_loaded()
    self.loading = false
    vim.schedule(function()
      self:advance()
    end)
  end
  self.view.emitter:on("file_open_post", on_loaded)
  self.view.emitter:on("files_updated", function()
    if self.view.files:len() == 0 then
      on_loaded()
    end
  end)
  self.view:open()
end

---Moves the view one step closer to showing `wanted`. Diffview loads one file at a time.
---@private
function Diffview:advance()
  local view = self.view
  local wanted = self.wanted
  if not wanted or self.loading or not self:is_open() then
    return
  elseif view.cur_entry and view.cur_entry.path == wanted.file then
    self.wanted = nil
    if #view.cur_layout.windows ~= 2 then
      return notify.error("A tour needs one of Diffview's two-pane layouts.")
    end
    return wanted.on_shown({ left = view.cur_layout.a.id, right = view.cur_layout.b.id })
  end
  for _, entry in view.files:iter() do
    if entry.path == wanted.file then
      return view:set_file(entry, false, true)
    end
  end
  self.wanted = nil
  notify.error(("[stale] %s no longer differs, so Diffview cannot show this stop."):format(wanted.file))
end

return Diffview
