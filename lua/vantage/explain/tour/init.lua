-- Steps through a diff tour: notes on the old and new side of a change. A viewer supplies the two windows.
local alignment = require("vantage.explain.tour.alignment")
local config = require("vantage.config")
local notes = require("vantage.explain.notes")
local notify = require("vantage.ui.notify")

local api = vim.api
local M = {}

local OWNER = "tour"
local MAX_CELLS = 80

---@class vantage.DiffTour: vantage.Tour
---@field repository? string The repository that holds the two sides, if that is not `root`.
---@field comparison { base: vantage.Revision, target: vantage.Revision|{ kind: "commit"|"worktree" } }

---@alias vantage.Revision { label: string, commit: string }
---@alias vantage.Panes { left: integer, right: integer } The two windows.

---@class vantage.TourViewer
---@field show fun(self: vantage.TourViewer, file: string, on_shown: fun(panes: vantage.Panes)) Reopens the windows if
---they were closed.
---@field close fun(self: vantage.TourViewer)

---@class vantage.ActiveTour
---@field tour vantage.DiffTour
---@field viewer vantage.TourViewer
---@field index integer
---@field in_background? boolean Whether the tour is in a tab page that the user has not entered yet.

local active ---@type vantage.ActiveTour?

local function remove_marks()
  notes.unpin(OWNER)
  alignment.clear()
end

---Records which file and version each pane shows, so that a command in the pane can tell the model.
---@param tour vantage.DiffTour
---@param file string
---@param panes vantage.Panes
local function label_panes(tour, file, panes)
  for side, revision in pairs({ left = tour.comparison.base, right = tour.comparison.target }) do
    local buf = api.nvim_win_get_buf(panes[side])
    if not require("vantage.editor.buffers").file(buf) then
      vim.b[buf].vantage_copy_of = vim.fs.joinpath(tour.root, file)
      vim.b[buf].vantage_version = revision.commit and { label = revision.label, commit = revision.commit, side = side }
    end
  end
end

---@param state vantage.ActiveTour
---@param index integer
local function visit(state, index)
  local stop = state.tour.stops[index]
  state.index = index
  state.viewer:show(stop.file, function(panes)
    if active ~= state or state.index ~= index then
      return
    end
    remove_marks()
    label_panes(state.tour, stop.file, panes)
    local win = panes[stop.side]
    local other = panes[stop.side == "left" and "right" or "left"]
    local buf = api.nvim_win_get_buf(win)
    local text = ("(%d/%d) %s"):format(index, #state.tour.stops, stop.description)
    local note = { line = stop.line, anchor = stop.anchor, text = text, max_cells = MAX_CELLS } ---@type vantage.Note
    local sides = alignment.of(note, win, other)
    note.on_draw = sides.pad
    notes.pin(buf, OWNER, { note }, function()
      if note.mark and api.nvim_win_is_valid(win) and api.nvim_win_is_valid(other) then
        if not state.in_background then
          api.nvim_set_current_win(win)
        end
        api.nvim_win_set_cursor(win, { note.line, 0 })
        api.nvim_win_call(win, function()
          vim.cmd.normal({ "^zvzz", bang = true })
        end)
        vim.tbl_map(require("vantage.explain.notes.buffer_notes").reveal_top, { win, other })
        sides.level()
      end
    end)
  end)
end

---@param state vantage.ActiveTour
local function begin(state)
  remove_marks()
  if active then
    active.viewer:close()
  end
  active = state
  visit(state, state.index)
end

---Opens a tour, and closes the previous one.
---@param tour vantage.DiffTour The tour must have at least one stop.
---@param index? integer The stop to begin at.
function M.open(tour, index)
  -- Diffview knows only the commits of the user's own repository.
  local name = (tour.repository or tour.root) == tour.root and config.ui.diff_tour.viewer or "builtin"
  if name == "diffview" and not pcall(require, "diffview") then
    return notify.error(
      '`ui.diff_tour.viewer` is "diffview", but that plugin is missing. Install it, or use "builtin".'
    )
  end
  begin({ tour = tour, index = index or 1, viewer = require("vantage.explain.tour." .. name).new(tour) })
end

---Like `open`, but the cursor stays where it is, unless it is in the previous tour. Only the built-in viewer can do
---that.
---@param tour vantage.DiffTour The tour must have at least one stop.
function M.offer(tour)
  require("vantage.ui.idle").run(function()
    local in_background = not vim.b.vantage_copy_of
    begin({
      tour = tour,
      index = 1,
      viewer = require("vantage.explain.tour.builtin").new(tour, in_background),
      in_background = in_background,
    })
  end)
end

---@param by integer
local function step(by)
  if not active then
    return notify.error("There is no diff tour. Use :VantageLoadDiffTour or :VantageGenerateDiffTour.")
  end
  local index = math.max(1, math.min(active.index + by, #active.tour.stops))
  if active.in_background and not vim.b.vantage_copy_of then
    index = active.index
  elseif index == active.index then
    notify.info(("This is the %s stop."):format(by > 0 and "last" or "first"))
  end
  active.in_background = nil
  visit(active, index)
end

function M.next()
  step(1)
end

function M.previous()
  step(-1)
end

---Ends the tour, and leaves its windows as they are.
function M.clear()
  remove_marks()
  active = nil
end

return M
