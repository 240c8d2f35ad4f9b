-- Draws hunks in a buffer, and tracks their positions while the user types.
require("vantage.ui.diff_highlights")
require("vantage.ui.highlights")
local config = require("vantage.config")
local label = require("vantage.changes.label")

local api = vim.api
local M = {}

local NAMESPACE = api.nvim_create_namespace("vantage.hunks")
---The cursor cannot enter virtual lines, so the user could not read more of them than this.
local MAX_OLD_LINES = 100
---Lower than the priority of tree-sitter and diagnostics, so that a hunk changes only the background.
local PRIORITY = 90
---Lower than the priority of diagnostics, so that an error keeps its sign in a sign column that has room for only one.
local SIGN_PRIORITY = 9

---@class vantage.DrawnHunk
---@field hunk vantage.Hunk
---@field marks integer[] Extmark ids. The first extmark spans the hunk's lines.
---@field below boolean Whether the hunk is a deletion at the end of the buffer, drawn below the last line.

local drawn = {} ---@type table<integer, table<string, vantage.DrawnHunk>> By buffer and hunk id.
local plain = {} ---@type table<integer, true?> The buffers that show only the signs of their hunks.

---@param hunk vantage.Hunk
---@return [string, string][][]
local function old_lines(hunk)
  local lines = {}
  local spans = config.ui.diff.char_diff and hunk.removed or {}
  local next_span = 1
  local filler = { (" "):rep(vim.o.columns), "VantageRemoved" }
  for index = 1, math.min(#hunk.old, MAX_OLD_LINES) do
    local text = hunk.old[index]
    local chunks = {}
    local column = 0
    while spans[next_span] and spans[next_span].line == index - 1 do
      local span = spans[next_span]
      table.insert(chunks, { text:sub(column + 1, span.start), "VantageRemoved" })
      table.insert(chunks, { text:sub(span.start + 1, span["end"]), "VantageRemovedWord" })
      column = span["end"]
      next_span = next_span + 1
    end
    lines[index] = vim.list_extend(chunks, { { text:sub(column + 1), "VantageRemoved" }, filler })
  end
  if #hunk.old > MAX_OLD_LINES then
    local note = ("… and %d more removed. :VantageDiff shows all."):format(#hunk.old - MAX_OLD_LINES)
    table.insert(lines, { { note, "VantageMuted" } })
  end
  return lines
end

---@param hunk vantage.Hunk
---@param below boolean
---@return string text
---@return string group
local function sign_of(hunk, below)
  if hunk.whole_file then
    return "■", "VantageSignChanged"
  elseif hunk.count == 0 then
    return below and "▁" or "▔", "VantageSignRemoved"
  end
  return "▎", #hunk.old == 0 and "VantageSignAdded" or "VantageSignChanged"
end

---@param buf integer
---@param hunk vantage.Hunk
---@return vantage.DrawnHunk
local function draw(buf, hunk)
  local count = api.nvim_buf_line_count(buf)
  local row = math.min(hunk.line, count) - 1
  local below = hunk.line > count
  local marks = {}
  ---@param line integer
  ---@param column integer
  ---@param opts vim.api.keyset.set_extmark
  local function mark(line, column, opts)
    opts.strict = false
    table.insert(marks, api.nvim_buf_set_extmark(buf, NAMESPACE, line, column, opts))
  end

  local sign, sign_group = sign_of(hunk, below)
  local rich = not plain[buf]
  local words = label.of(hunk)
  mark(row, 0, {
    end_row = row + math.max(hunk.count - 1, 0),
    sign_text = config.ui.diff.show_signs and sign or nil,
    sign_hl_group = config.ui.diff.show_signs and sign_group or nil,
    priority = SIGN_PRIORITY,
    virt_text = words ~= "" and { { words, "VantageHunkLabel" } } or nil,
    virt_lines = rich and #hunk.old > 0 and old_lines(hunk) or nil,
    virt_lines_above = not below,
    virt_lines_overflow = "scroll",
  })
  if rich and hunk.count > 0 then
    mark(row, 0, { end_row = row + hunk.count, hl_group = "VantageAdded", hl_eol = true, priority = PRIORITY })
  end
  for _, span in ipairs(rich and config.ui.diff.char_diff and hunk.added or {}) do
    mark(row + span.line, span.start, { end_col = span["end"], hl_group = "VantageAddedWord", priority = PRIORITY + 1 })
  end
  return { hunk = hunk, marks = marks, below = below }
end

---@param buf integer
---@param item vantage.DrawnHunk
---@return integer first From 1.
---@return integer last
local function extent(buf, item)
  local mark = api.nvim_buf_get_extmark_by_id(buf, NAMESPACE, item.marks[1], { details = true })
  return mark[1] + 1, math.max(mark[1], mark[3].end_row or 0) + 1
end

---@param buf integer
---@param item vantage.DrawnHunk
---@param hunk vantage.Hunk
---@return boolean
local function shows(buf, item, hunk)
  local first, last = extent(buf, item)
  local old = item.hunk
  return first + (item.below and 1 or 0) == hunk.line
    and last - first == math.max(hunk.count - 1, 0)
    and old.count == hunk.count
    and label.of(old) == label.of(hunk)
    and vim.deep_equal(old.old, hunk.old)
    and vim.deep_equal(old.added, hunk.added)
end

---Scrolls a hunk's old lines into view if they are above line 1, where Neovim would hide them.
---@param buf integer
---@param hunk vantage.Hunk
function M.reveal(buf, hunk)
  local rows = hunk.line == 1 and not plain[buf] and math.min(#hunk.old, MAX_OLD_LINES + 1) or 0
  for _, win in ipairs(rows > 0 and vim.fn.win_findbuf(buf) or {}) do
    api.nvim_win_call(win, function()
      local room = api.nvim_win_get_height(win) - vim.fn.winline() - vim.o.scrolloff
      if vim.fn.line("w0") == 1 and room > 0 then
        vim.fn.winrestview({ topfill = math.min(rows, room) })
      end
    end)
  end
end

---Neovim's default sign column holds one sign. While the buffer has hunks, it may hold a second one.
---@param buf integer
---@param has_hunks boolean
local function make_room_for_signs(buf, has_hunks)
  local from = has_hunks and "auto" or "auto:2"
  for _, win in ipairs(config.ui.diff.show_signs and vim.fn.win_findbuf(buf) or {}) do
    local users_own = api.nvim_win_call(win, function()
      return vim.go.signcolumn
    end)
    if users_own == "auto" and vim.wo[win].signcolumn == from then
      vim.wo[win][0].signcolumn = has_hunks and "auto:2" or "auto"
    end
  end
end

---Replaces the buffer's hunks. A hunk that is already drawn correctly is not redrawn.
---@param buf integer
---@param hunks vantage.Hunk[]
function M.set(buf, hunks)
  local before = drawn[buf] or {}
  local after = {}
  for _, hunk in ipairs(hunks) do
    local item = before[hunk.id]
    if item and shows(buf, item, hunk) then
      item.hunk, after[hunk.id], before[hunk.id] = hunk, item, nil
    else
      after[hunk.id] = draw(buf, hunk)
      M.reveal(buf, hunk)
    end
  end
  for _, item in pairs(before) do
    for _, id in ipairs(item.marks) do
      api.nvim_buf_del_extmark(buf, NAMESPACE, id)
    end
  end
  drawn[buf] = next(after) and after or nil
  make_room_for_signs(buf, #hunks > 0)
end

---@param buf integer
function M.clear(buf)
  drawn[buf] = nil
  make_room_for_signs(buf, false)
  api.nvim_buf_clear_namespace(buf, NAMESPACE, 0, -1)
end

---@param buf integer
---@return vantage.Hunk[] hunks The hunks from top to bottom, with their current lines.
function M.get(buf)
  local hunks = {}
  for _, item in pairs(drawn[buf] or {}) do
    local first, last = extent(buf, item)
    local place = { line = item.below and first + 1 or first, count = item.hunk.count > 0 and last - first + 1 or 0 }
    table.insert(hunks, vim.tbl_extend("force", item.hunk, place))
  end
  table.sort(hunks, function(one, other)
    return one.line < other.line or one.line == other.line and one.count < other.count
  end)
  return hunks
end

---Shows only the signs and labels of hunks, while Neovim's diff mode shows the rest.
---@param buf integer
---@param is_plain boolean
function M.set_plain(buf, is_plain)
  plain[buf] = is_plain or nil
  if api.nvim_buf_is_loaded(buf) then
    local hunks = M.get(buf)
    M.clear(buf)
    M.set(buf, hunks)
  end
end

return M
