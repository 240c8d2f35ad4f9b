-- Stepping through notes on the two sides of a comparison. A viewer supplies the two windows.
local config = require("vantage.config")
local notes = require("vantage.explain.notes")
local notify = require("vantage.ui.notify")

local api = vim.api
local M = {}

local OWNER, MAX_CELLS = "tour", 80
local PADDING = api.nvim_create_namespace("vantage.tour")

---@class vantage.DiffTour: vantage.Tour
---@field repository? string Holds the two sides, if `root` does not.
---@field comparison { base: vantage.Pinned, target: vantage.Pinned|{ kind: "commit"|"worktree" } }

---@alias vantage.Pinned { label: string, commit: string }
---@alias vantage.Panes { left: integer, right: integer } Windows.

---@class vantage.TourViewer
---@field show fun(self: vantage.TourViewer, file: string, on_shown: fun(panes: vantage.Panes)) Reopens what was closed.
---@field close fun(self: vantage.TourViewer)

---@class vantage.ActiveTour
---@field tour vantage.DiffTour
---@field viewer vantage.TourViewer
---@field index integer
---@field behind? boolean It is in a tab page that the user has not been taken to.

local active ---@type vantage.ActiveTour?
local padded ---@type integer? The buffer that has blank rows across from the note.

local function remove_marks()
  notes.unpin(OWNER)
  if padded and api.nvim_buf_is_valid(padded) then
    api.nvim_buf_clear_namespace(padded, PADDING, 0, -1)
  end
end

---@param from integer A buffer.
---@param to integer Another.
---@param line integer
---@return integer line The first in `to` that is not drawn above that one.
local function across(from, to, line)
  local contents = require("vantage.editor.unsaved").contents
  ---@diagnostic disable-next-line: deprecated
  local hunks = (vim.text.diff or vim.diff)(contents(from), contents(to), { result_type = "indices" })
  local shift = 0
  for _, hunk in
    ipairs(hunks --[[@as integer[][] ]])
  do
    local start, count, other_count = hunk[1] + (hunk[2] == 0 and 1 or 0), hunk[2], hunk[4]
    if line < start then
      break
    elseif line < start + count then
      return start + shift + math.min(line - start, other_count)
    end
    shift = shift + other_count - count
  end
  return line + shift
end

---Keeps the two sides level below the note.
---@param note vantage.Note
---@param buf integer
---@param other integer
local function pad(note, buf, other)
  local line, count, rows = across(buf, other, note.line), api.nvim_buf_line_count(other), {}
  for index = 1, note.rows do
    rows[index] = { { "" } }
  end
  padded = other
  local opts = { id = 1, virt_lines = rows, virt_lines_above = line <= count }
  api.nvim_buf_set_extmark(other, PADDING, math.min(line, count) - 1, 0, opts)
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
    local win, other = panes[stop.side], panes[stop.side == "left" and "right" or "left"]
    local buf, other_buf = api.nvim_win_get_buf(win), api.nvim_win_get_buf(other)
    local text = ("(%d/%d) %s"):format(index, #state.tour.stops, stop.description)
    local note = { line = stop.line, anchor = stop.anchor, text = text, max_cells = MAX_CELLS } ---@type vantage.Note
    function note.on_draw()
      if api.nvim_buf_is_loaded(other_buf) then
        pad(note, buf, other_buf)
      end
    end
    notes.pin(buf, OWNER, { note }, function()
      if note.mark and api.nvim_win_is_valid(win) and api.nvim_win_is_valid(other) then
        if not state.behind then
          api.nvim_set_current_win(win)
        end
        api.nvim_win_set_cursor(win, { note.line, 0 })
        api.nvim_win_call(win, function()
          vim.cmd.normal({ "^zvzz", bang = true })
        end)
        vim.tbl_map(require("vantage.explain.notes.buffer_notes").reveal_top, { win, other })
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

---Takes the place of the tour before it.
---@param tour vantage.DiffTour It has a stop.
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

---Like `open`, but the cursor stays where it is, unless that is in the tour before. Diffview cannot do that.
---@param tour vantage.DiffTour It has a stop.
function M.offer(tour)
  require("vantage.ui.idle").run(function()
    local behind = not vim.b.vantage_copy_of
    begin({
      tour = tour,
      index = 1,
      viewer = require("vantage.explain.tour.builtin").new(tour, behind),
      behind = behind,
    })
  end)
end

---@param by integer
local function step(by)
  if not active then
    return notify.error("There is no diff tour. Use :VantageLoadDiffTour or :VantageGenerateDiffTour.")
  end
  local index = math.max(1, math.min(active.index + by, #active.tour.stops))
  if active.behind and not vim.b.vantage_copy_of then
    index = active.index
  elseif index == active.index then
    notify.info(("This is the %s stop."):format(by > 0 and "last" or "first"))
  end
  active.behind = nil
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
