-- Shows notes above lines of code. A note is either a stored annotation, which every editor shows, or is pinned to a
-- buffer by a feature such as a tour.
local BufferNotes = require("vantage.explain.notes.buffer_notes")
local buffers = require("vantage.editor.buffers")
local client = require("vantage.daemon.client")

local api = vim.api
local M = {}

local by_buffer = {} ---@type table<integer, vantage.BufferNotes>
local annotated = {} ---@type table<string, true> The real paths of the files that have annotations.
local following = false

---@param buf integer
---@return vantage.BufferNotes
local function notes_of(buf)
  by_buffer[buf] = by_buffer[buf] or BufferNotes.new(buf)
  return by_buffer[buf]
end

---@param buf integer
---@return string? path The path with symlinks resolved, as the daemon knows files.
function M.real_path(buf)
  local path = buffers.file(buf)
  return path and vim.fn.resolve(path)
end

---@param buf integer
local function refresh(buf)
  if annotated[M.real_path(buf) or ""] or by_buffer[buf] and #by_buffer[buf]:notes() > 0 then
    notes_of(buf):sync()
  end
end

---Shows stored annotations from now on, in every buffer.
function M.follow()
  if following then
    return
  end
  following = true
  client.open({
    passive = true,
    request = function()
      return { method = "GET", path = "/v1/annotations/events" }
    end,
    on_response = function(problem)
      following = not problem
    end,
    ---@param event { paths: string[] }
    on_event = function(event)
      annotated = {}
      for _, path in ipairs(event.paths) do
        annotated[path] = true
      end
      vim.iter(buffers.loaded()):each(refresh)
    end,
  })
end

---Like `follow`, but also starts the daemon if necessary.
function M.show()
  M.follow()
  client.request({ method = "GET", path = "/v1/health" }, require("vantage.ui.notify").if_problem)
end

---Replaces the notes that `owner` has in a buffer.
---@param buf integer
---@param owner string
---@param notes vantage.Note[]
---@param on_drawn? fun() When this runs, each note has its `line` and `rows`.
function M.pin(buf, owner, notes, on_drawn)
  notes_of(buf).pinned[owner] = notes
  notes_of(buf):sync(on_drawn)
end

---@param buf integer
---@param owner string
---@return vantage.Note[]
function M.pinned(buf, owner)
  return by_buffer[buf] and by_buffer[buf].pinned[owner] or {}
end

---Removes the notes of `owner` from every buffer.
---@param owner string
function M.unpin(owner)
  for _, buffer_notes in pairs(by_buffer) do
    if buffer_notes.pinned[owner] then
      buffer_notes.pinned[owner] = nil
      buffer_notes:draw()
    end
  end
end

---Removes the pinned notes of a buffer that pass `test`.
---@param buf integer
---@param test fun(note: vantage.Note): boolean
function M.drop(buf, test)
  local buffer_notes = notes_of(buf)
  for owner, notes in pairs(buffer_notes.pinned) do
    local kept = vim.tbl_filter(function(note)
      return not test(note)
    end, notes)
    buffer_notes.pinned[owner] = kept[1] and kept
  end
  buffer_notes:draw()
end

---@param buf integer
---@return vantage.Note[]
function M.of(buf)
  return by_buffer[buf] and by_buffer[buf]:notes() or {}
end

local group = api.nvim_create_augroup("vantage.notes", {})

api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufFilePost" }, {
  group = group,
  callback = vim.schedule_wrap(function(event)
    if api.nvim_buf_is_loaded(event.buf) and client.is_connected() then
      refresh(event.buf)
    end
  end),
})

api.nvim_create_autocmd("BufWipeout", {
  group = group,
  callback = function(event)
    by_buffer[event.buf] = nil
  end,
})

api.nvim_create_autocmd({ "WinResized", "BufWinEnter", "TabEnter", "WinScrolled", "CursorHold" }, {
  group = group,
  callback = function(event)
    local scrolled = event.event == "WinScrolled" and vim.v.event or {}
    for _, win in ipairs(next(by_buffer) and api.nvim_tabpage_list_wins(0) or {}) do
      local buffer_notes = by_buffer[api.nvim_win_get_buf(win)]
      local moved = scrolled[tostring(win)]
      if buffer_notes then
        buffer_notes:rewrap()
      end
      local is_cursor_on_top = vim.fn.line(".", win) == vim.fn.line("w0", win)
      if buffer_notes and moved and (moved.topline < 0 or moved.topline > 0 and is_cursor_on_top) then
        BufferNotes.reveal_top(win)
      end
    end
  end,
})

return M
