-- The notes of one buffer. Extmarks move them while the user types. After each pause, the daemon corrects their lines.
local buffers = require("vantage.editor.buffers")
local client = require("vantage.daemon.client")
local render = require("vantage.explain.notes.render")
local unsaved = require("vantage.editor.unsaved")

local api = vim.api

local NAMESPACE = api.nvim_create_namespace("vantage.notes")
local PAUSE_MS = 150

---@class vantage.Note
---@field line integer
---@field anchor string The text of the note's line.
---@field text string
---@field stale? boolean Whether the note's line is gone. Nil until the daemon has checked, and the note is not drawn
---until then.
---@field id? integer Set if the note is a stored annotation.
---@field max_cells? integer
---@field on_draw? fun() Runs whenever the note may have moved or changed its height.
---@field mark? integer The note's extmark. It and `rows` are set once the note is drawn.
---@field rows? integer
---@field is_known? boolean Whether the note was drawn before.

---@class vantage.BufferNotes
---@field stored vantage.Note[] The file's annotations.
---@field pinned table<string, vantage.Note[]> The notes that only this Neovim knows, by the feature that owns them.
---@field private buf integer
---@field private attached boolean
---@field private cells integer
---@field private edits integer
---@field private cancel_request fun()? Cancels the request that is in progress.
---@field private waiting fun()[]
local BufferNotes = {}
BufferNotes.__index = BufferNotes

---@param buf integer
---@return vantage.BufferNotes
function BufferNotes.new(buf)
  local fields = { buf = buf, stored = {}, pinned = {}, attached = false, cells = 0, edits = 0, waiting = {} }
  return setmetatable(fields, BufferNotes)
end

---Scrolls to show a note on the window's top line, which Neovim would hide.
---@param win integer
function BufferNotes.reveal_top(win)
  api.nvim_win_call(win, function()
    local row = vim.fn.line("w0") - 1
    local has_note = #api.nvim_buf_get_extmarks(0, NAMESPACE, { row, 0 }, { row, -1 }, { limit = 1 }) > 0
    local fill = (row == 0 or has_note) and api.nvim_win_text_height(0, { start_row = row, end_row = row }).fill or 0
    local room = vim.fn.winheight(0) - vim.fn.winline() + vim.fn.winsaveview().topfill
    if fill > 0 then
      vim.fn.winrestview({ topfill = math.min(fill, room) })
    end
  end)
end

---@return vantage.Note[] notes The notes, each with the current line of its extmark.
function BufferNotes:notes()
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

---Asks the daemon where the notes belong, and draws them there.
---@param on_drawn? fun()
function BufferNotes:sync(on_drawn)
  table.insert(self.waiting, on_drawn)
  if not api.nvim_buf_is_loaded(self.buf) then
    return
  elseif self.cancel_request then
    self.cancel_request()
  end
  self:attach()
  local pinned = vim.list_slice(self:notes(), #self.stored + 1)
  local tick = api.nvim_buf_get_changedtick(self.buf)
  local body = { path = buffers.file(self.buf), text = unsaved.contents(self.buf) }
  body.anchors = vim.tbl_map(function(note)
    return { line = note.line, anchor = note.anchor }
  end, pinned)
  self.cancel_request = client.request(
    { method = "POST", path = "/v1/annotations/locate", body = body },
    function(_, found)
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
    end
  )
end

---@private
---@param pinned vantage.Note[]
---@param lines integer[]
---@param annotations vantage.Note[]
function BufferNotes:place(pinned, lines, annotations)
  local last_seen = {} ---@type table<integer, integer>
  for _, note in ipairs(self:notes()) do
    last_seen[note.id or 0] = note.line
  end
  for index, note in ipairs(pinned) do
    note.stale = lines[index] == 0
    note.mark = nil
    note.line = note.stale and note.line or lines[index]
  end
  for _, note in ipairs(annotations) do
    note.is_known = last_seen[note.id] ~= nil
    note.line = note.stale and last_seen[note.id] or note.line
  end
  self.stored = annotations
  self:draw()
end

function BufferNotes:draw()
  if not api.nvim_buf_is_loaded(self.buf) then
    return
  end
  local notes = self:notes()
  local count = api.nvim_buf_line_count(self.buf)
  local new_lines = {} ---@type table<integer, true>
  self.cells = self:text_width()
  api.nvim_buf_clear_namespace(self.buf, NAMESPACE, 0, -1)
  api.nvim_buf_call(self.buf, function()
    for _, note in ipairs(notes) do
      if note.stale ~= nil then
        note.line = math.min(note.line, count)
        local rows = render.rows(note, vim.fn.indent(note.line), self.cells)
        local opts = { virt_lines = rows, virt_lines_above = true }
        note.mark = api.nvim_buf_set_extmark(self.buf, NAMESPACE, note.line - 1, 0, opts)
        note.rows = #rows
        new_lines[note.line] = new_lines[note.line] or not note.is_known or nil
        note.is_known = true
        if note.on_draw then
          note.on_draw()
        end
      end
    end
  end)
  -- A note that the user has scrolled out of view stays there.
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    local top = vim.fn.line("w0", win)
    if top == 1 or new_lines[top] then
      BufferNotes.reveal_top(win)
    end
  end
end

function BufferNotes:rewrap()
  if self:text_width() ~= self.cells then
    self:draw()
  end
end

---Returns the width for notes. Extmarks belong to the buffer, so its narrowest window decides.
---@private
---@return integer
function BufferNotes:text_width()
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
function BufferNotes:sync_after_pause()
  self.edits = self.edits + 1
  local edits = self.edits
  vim.defer_fn(function()
    -- Typing must not start a daemon that was stopped.
    if edits == self.edits and client.is_connected() then
      self:sync()
    end
  end, PAUSE_MS)
end

---@private
function BufferNotes:attach()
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

return BufferNotes
