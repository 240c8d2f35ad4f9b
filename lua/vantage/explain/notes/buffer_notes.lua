-- The notes of one buffer. Extmarks carry them through typing, and after each pause the daemon says where they belong.
local block = require("vantage.explain.notes.render")
local client = require("vantage.daemon.client")
local unsaved = require("vantage.editor.unsaved")

local api = vim.api

local NAMESPACE = api.nvim_create_namespace("vantage.notes")
local PAUSE_MS = 150

---@class vantage.Note
---@field line integer
---@field anchor string The text of its line.
---@field text string
---@field stale? boolean Absent until the daemon has looked, and so long the note is not drawn.
---@field id? integer Of a stored annotation.
---@field max_cells? integer
---@field on_draw? fun() Runs whenever it may have moved or changed its height.
---@field mark? integer Once it is drawn, as is the next.
---@field rows? integer

---@class vantage.Sheet
---@field stored vantage.Note[] The file's annotations.
---@field pinned table<string, vantage.Note[]> The notes that only this editor knows, by what they belong to.
---@field private buf integer
---@field private attached boolean
---@field private cells integer
---@field private edits integer
---@field private abandon fun()? Drops the request under way.
---@field private waiting fun()[]
local Sheet = {}
Sheet.__index = Sheet

---@param buf integer
---@return vantage.Sheet
function Sheet.new(buf)
  local fields = { buf = buf, stored = {}, pinned = {}, attached = false, cells = 0, edits = 0, waiting = {} }
  return setmetatable(fields, Sheet)
end

---@param buf integer
---@return string? path If the buffer is a file's.
function Sheet.file_of(buf)
  local name = api.nvim_buf_get_name(buf)
  return vim.bo[buf].buftype == "" and vim.startswith(name, "/") and name or nil
end

---Shows the rows above the first line, which Neovim leaves scrolled out of sight.
---@param win integer
function Sheet.reveal_top(win)
  api.nvim_win_call(win, function()
    local fill = vim.fn.line("w0") == 1 and api.nvim_win_text_height(0, { start_row = 0, end_row = 0 }).fill or 0
    local room = vim.fn.winheight(0) - vim.fn.winline() + vim.fn.winsaveview().topfill
    if fill > 0 then
      vim.fn.winrestview({ topfill = math.min(fill, room) })
    end
  end)
end

---@return vantage.Note[] notes Each with the line that its mark is on now.
function Sheet:notes()
  local notes = vim.list_slice(self.stored)
  for _, group in vim.spairs(self.pinned) do
    vim.list_extend(notes, group)
  end
  for _, note in ipairs(notes) do
    local row = note.mark and api.nvim_buf_get_extmark_by_id(self.buf, NAMESPACE, note.mark, {})[1]
    note.line = row and math.min(row + 1, api.nvim_buf_line_count(self.buf)) or note.line
  end
  return notes
end

---Asks where the notes belong, and draws them there.
---@param on_drawn? fun()
function Sheet:sync(on_drawn)
  table.insert(self.waiting, on_drawn)
  if not api.nvim_buf_is_loaded(self.buf) then
    return
  elseif self.abandon then
    self.abandon()
  end
  self:attach()
  local pinned, tick = vim.list_slice(self:notes(), #self.stored + 1), api.nvim_buf_get_changedtick(self.buf)
  local body = { path = Sheet.file_of(self.buf), text = unsaved.contents(self.buf) }
  body.anchors = vim.tbl_map(function(note)
    return { line = note.line, anchor = note.anchor }
  end, pinned)
  self.abandon = client.request({ method = "POST", path = "/v1/annotations/locate", body = body }, function(_, found)
    if not found or not api.nvim_buf_is_loaded(self.buf) then
      return
    elseif tick ~= api.nvim_buf_get_changedtick(self.buf) then
      return self:sync_after_pause()
    end
    self:place(pinned, found.lines, found.annotations)
    for _, callback in ipairs(self.waiting) do
      callback()
    end
    self.waiting = {}
  end)
end

---@private
---@param pinned vantage.Note[]
---@param lines integer[]
---@param annotations vantage.Note[]
function Sheet:place(pinned, lines, annotations)
  local last_seen = {} ---@type table<integer, integer>
  for _, note in ipairs(self:notes()) do
    last_seen[note.id or 0] = note.line
  end
  for index, note in ipairs(pinned) do
    note.stale, note.mark = lines[index] == 0, nil
    note.line = note.stale and note.line or lines[index]
  end
  for _, note in ipairs(annotations) do
    note.line = note.stale and last_seen[note.id] or note.line
  end
  self.stored = annotations
  self:draw()
end

function Sheet:draw()
  if not api.nvim_buf_is_loaded(self.buf) then
    return
  end
  local notes, count = self:notes(), api.nvim_buf_line_count(self.buf)
  self.cells = self:room()
  api.nvim_buf_clear_namespace(self.buf, NAMESPACE, 0, -1)
  api.nvim_buf_call(self.buf, function()
    for _, note in ipairs(notes) do
      if note.stale ~= nil then
        note.line = math.min(note.line, count)
        local rows = block.rows(note, vim.fn.indent(note.line), self.cells)
        local opts = { virt_lines = rows, virt_lines_above = true }
        note.mark, note.rows = api.nvim_buf_set_extmark(self.buf, NAMESPACE, note.line - 1, 0, opts), #rows
        if note.on_draw then
          note.on_draw()
        end
      end
    end
  end)
  vim.tbl_map(Sheet.reveal_top, vim.fn.win_findbuf(self.buf))
end

function Sheet:rewrap()
  if self:room() ~= self.cells then
    self:draw()
  end
end

---Extmarks belong to the buffer, so the narrowest of its windows decides.
---@private
---@return integer
function Sheet:room()
  local cells = vim.o.columns
  for _, win in ipairs(api.nvim_tabpage_list_wins(0)) do
    if api.nvim_win_get_buf(win) == self.buf then
      local info = vim.fn.getwininfo(win)[1]
      cells = math.min(cells, info.width - info.textoff)
    end
  end
  return cells
end

---@private
function Sheet:sync_after_pause()
  self.edits = self.edits + 1
  local edits = self.edits
  vim.defer_fn(function()
    -- Typing is no reason to start a daemon that was stopped.
    if edits == self.edits and client.is_connected() then
      self:sync()
    end
  end, PAUSE_MS)
end

---@private
function Sheet:attach()
  local function on_change()
    if #self.stored > 0 or next(self.pinned) then
      self:sync_after_pause()
    end
  end
  self.attached = self.attached
    or api.nvim_buf_attach(self.buf, false, {
      on_lines = on_change,
      on_reload = on_change,
      on_detach = function()
        self.attached = false
      end,
    })
end

return Sheet
