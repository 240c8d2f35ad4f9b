-- A read-only buffer made of parts, into which text streams. The cost of a write does not depend on the buffer's
-- length.
--
-- The buffer always ends with one blank line. A window whose cursor is on that line scrolls with new text.
local HugeLines = require("vantage.ui.stream.huge_lines")
local Painter = require("vantage.ui.stream.painter")
local Part = require("vantage.ui.stream.part")
local long_lines = require("vantage.ui.stream.long_lines")
local window = require("vantage.ui.window")

local api = vim.api
local uv = vim.uv

---In a fast stream, several deltas share one redraw. Text waits if it arrives within this time of the last write, and it
---waits for this time at most.
local GATHER_MS = 7
local GATHER_BYTES = 8000
---A scroll this soon after a write was caused by the write.
local JUST_WRITTEN_NS = 2e6
---Rows are cut to this width until a window shows the buffer.
local DEFAULT_WIDTH = 80

---@class vantage.DocumentHooks
---@field on_write? fun() Runs before windows scroll to the end.
---@field on_scroll? fun(top: integer) Gets the first visible line of each window, after a write too.

---@class vantage.Document
---@field buf integer
---@field parts vantage.Part[]
---@field private hooks vantage.DocumentHooks
---@field private pending table<vantage.Part, string[]> The text that has not been written to the buffer yet.
---@field private pending_bytes integer
---@field package written_at number
---@field private write_timer uv.uv_timer_t
---@field package painter vantage.Painter
---@field package huge_lines vantage.HugeLines
---@field private group integer
---@field private width integer The number of cells that the narrowest window has for text.
---@field private closed boolean
local Document = {}
Document.__index = Document

---Empties the buffer and manages it, until `close` is called or the buffer is unloaded.
---@param buf integer
---@param hooks vantage.DocumentHooks
---@return vantage.Document
function Document.new(buf, hooks)
  local parts = {}
  local self = setmetatable({
    buf = buf,
    parts = parts,
    hooks = hooks,
    pending = {},
    pending_bytes = 0,
    written_at = 0,
    write_timer = assert(uv.new_timer()),
    painter = Painter.new(buf, parts, hooks.on_scroll),
    huge_lines = HugeLines.new(buf),
    group = api.nvim_create_augroup("vantage.document." .. buf, {}),
    width = DEFAULT_WIDTH,
    closed = false,
  }, Document)
  vim.bo[buf].undolevels = -1
  self:edit(function()
    self:replace_rows(0, api.nvim_buf_line_count(buf), {})
  end)
  api.nvim_create_autocmd({ "WinScrolled", "WinResized", "TabEnter" }, {
    group = self.group,
    callback = function()
      self.huge_lines:update()
      -- A write also scrolls. Parsing is postponed then, because the write has already scheduled it.
      self.painter:paint(uv.hrtime() - self.written_at < JUST_WRITTEN_NS)
    end,
  })
  self:refit()
  api.nvim_create_autocmd({ "WinResized", "TabEnter" }, {
    group = self.group,
    callback = function()
      self:refit()
    end,
  })
  api.nvim_create_autocmd("BufUnload", {
    group = self.group,
    buffer = buf,
    callback = function()
      self:close()
    end,
  })
  return self
end

function Document:close()
  if not self.closed then
    self.closed = true
    self.write_timer:close()
    self.painter:close()
    self.huge_lines:close()
    api.nvim_del_augroup_by_id(self.group)
  end
end

---@return boolean
function Document:has_huge_line()
  return self.huge_lines.has_any
end

---Creates the folds and highlights in a window that has just begun to show the buffer.
---@param win integer
function Document:add_window(win)
  for _, part in ipairs(self.parts) do
    Part.fold(part, win)
  end
  self.huge_lines:update()
  self:refit()
  self.painter:paint_in(0)
end

---Cuts rows and lays out tables again, if the width of the windows has changed.
---@package
function Document:refit()
  local width ---@type integer?
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    local info = vim.fn.getwininfo(win)[1]
    width = math.min(width or info.width, info.width - info.textoff)
  end
  if not width or width == self.width then
    return
  end
  self.width = width
  self:flush()
  self:edit(function()
    for _, part in ipairs(self.parts) do
      if not part.layout then
        Part.refit(part, self.buf, width)
      end
    end
  end)
  for _, part in ipairs(vim.list_slice(self.parts)) do
    if part.layout then
      self:redraw_as(part, { part })
    end
  end
end

---Replaces a part with others that show the same text. A window that does not follow the text keeps its place.
---@param part vantage.Part
---@param parts vantage.Part[]
function Document:redraw_as(part, parts)
  local end_row = Part.end_row(part)
  local count = api.nvim_buf_line_count(self.buf)
  local views = {}
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    views[win] = not self:is_following(win) and api.nvim_win_call(win, vim.fn.winsaveview) or nil
  end
  self:splice(self:index_of(part), 1, parts)
  local added = api.nvim_buf_line_count(self.buf) - count
  for win, view in pairs(views) do
    view.topline = view.topline + (view.topline > end_row and added or 0)
    view.lnum = view.lnum + (view.lnum > end_row and added or 0)
    api.nvim_win_call(win, function()
      vim.fn.winrestview(view)
    end)
  end
  self:fill_windows()
end

---@param part vantage.Part
---@return integer
function Document:index_of(part)
  -- The search starts at the end, where parts usually change.
  for index = #self.parts, 1, -1 do
    if self.parts[index] == part then
      return index
    end
  end
  error("the part is not in the document")
end

---Removes `count` parts at `index`, and puts `parts` there.
---@param index integer
---@param count integer
---@param parts vantage.Part[]
function Document:splice(index, count, parts)
  self:flush()
  local before = self.parts[index - 1]
  local after = self.parts[index + count]
  local from = before and Part.end_row(before) or 0
  local to = count > 0 and Part.end_row(self.parts[index + count - 1]) or from
  local after_head = after and Part.head_row(after)
  local rows = {}
  for _, part in ipairs(parts) do
    part.gap = Part.needs_gap(before, part)
    before = part
    Part.render(part, self.width, rows)
  end
  if after and after.gap ~= Part.needs_gap(before, after) then
    after.gap = not after.gap
    rows[#rows + 1] = after.gap and "" or nil
    to = after.gap and to or to + 1
  end
  local rest = vim.list_slice(self.parts, index + count)
  -- Neovim adds rows to a fold if they are inserted just above it, so the next part's fold is made again.
  local refold = after and after.fold and #rows > 0 and self:remove_fold(after, after_head)
  for position = #self.parts, index, -1 do
    self.parts[position] = nil
  end
  vim.list_extend(vim.list_extend(self.parts, parts), rest)
  self:place(index)
  self.huge_lines:before_write(rows)
  self:edit(function(windows)
    self:replace_rows(from, to, rows)
    for _, part in ipairs(parts) do
      Part.decorate(part, self.buf)
      for _, win in ipairs(windows) do
        Part.fold(part, win)
      end
    end
    if refold then
      refold()
    end
  end)
end

---@private
---@param part vantage.Part
---@param row integer The row that the part's head is on now.
---@return fun() refold Creates the fold again in each window, open or closed as it was.
function Document:remove_fold(part, row)
  local was_open = {}
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    api.nvim_win_call(win, function()
      if vim.wo.foldmethod == "manual" and vim.fn.foldlevel(row + 1) > 0 then
        local view = vim.fn.winsaveview()
        was_open[win] = vim.fn.foldclosed(row + 1) == -1
        vim.cmd(("keepjumps %dnormal! zd"):format(row + 1))
        vim.fn.winrestview(view)
      end
    end)
  end
  return function()
    for win, is_open in pairs(was_open) do
      Part.fold(part, win)
      if is_open then
        vim.fn.win_execute(win, ("%dfoldopen"):format(Part.head_row(part) + 1))
      end
    end
  end
end

---Appends text to a part. Soon after another write, the text waits and is written together with the text that follows.
---@param part vantage.Part
---@param text string
function Document:append(part, text)
  local now = uv.hrtime()
  local idle = next(self.pending) == nil
  self.pending[part] = self.pending[part] or {}
  table.insert(self.pending[part], text)
  self.pending_bytes = self.pending_bytes + #text
  if (now - self.written_at) / 1e6 >= GATHER_MS or self.pending_bytes >= GATHER_BYTES then
    self:flush()
  elseif idle and not self.closed then
    self.write_timer:start(
      GATHER_MS,
      0,
      vim.schedule_wrap(function()
        self:flush()
      end)
    )
  end
end

---Scrolls the windows that follow the text, so that removed rows leave no empty space at the bottom.
function Document:fill_windows()
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    local is_at_end = api.nvim_win_get_cursor(win)[1] == api.nvim_buf_line_count(self.buf)
    if is_at_end and self.huge_lines:is_near(win) then
      self.huge_lines:scroll_to_end(win)
    elseif is_at_end then
      api.nvim_win_call(win, function()
        -- Neovim then scrolls down just far enough to show the cursor.
        vim.fn.winrestview({ topline = 1, skipcol = 0 })
        vim.fn.winline()
      end)
    end
  end
  self.painter:paint_in(0)
end

---Says that nothing more will be appended to a part.
---@param part vantage.Part
function Document:finish(part)
  self:flush()
  if part.cuts then
    local whole = long_lines.whole(part, 1, #part.lines)
    self.huge_lines:before_write(whole)
    self:edit(function()
      long_lines.join(part, self.buf, whole)
      self:place(self:index_of(part) + 1)
    end)
    self:fill_windows()
  elseif part.markdown then
    part.markdown:finish()
    self.painter:paint_in(0)
  end
end

---@private
function Document:flush()
  local pending = self.pending
  if next(pending) == nil or self.closed then
    return
  end
  self.pending = {}
  self.pending_bytes = 0
  self.write_timer:stop()
  self:edit(function()
    for part, pieces in pairs(pending) do
      local lines = part.lines
      local row = Part.text_row(part)
      local last = #lines
      local column = #lines[#lines]
      local added = long_lines.split(part, table.concat(pieces))
      lines[last] = lines[last] .. added[1]
      vim.list_extend(lines, added, 2)
      self:place(self:index_of(part) + 1)
      api.nvim_buf_set_text(self.buf, row + last - 1, column, row + last - 1, column, added)
      if part.markdown then
        part.markdown:on_append(row, last)
      end
    end
  end, true)
  self.written_at = uv.hrtime()
end

---Computes the first row of each part from `index` on.
---@private
---@param index integer
function Document:place(index)
  for position = index, #self.parts do
    self.parts[position].row = position > 1 and Part.end_row(self.parts[position - 1]) or 0
  end
end

---@package
---@param from integer
---@param to integer
---@param rows string[]
function Document:replace_rows(from, to, rows)
  if to > from then
    for name, namespace in pairs(api.nvim_get_namespaces()) do
      if vim.startswith(name, "vantage.") then
        for _, mark in ipairs(api.nvim_buf_get_extmarks(self.buf, namespace, { from, 0 }, { to - 1, -1 }, {})) do
          api.nvim_buf_del_extmark(self.buf, namespace, mark[1])
        end
      end
    end
    api.nvim_buf_set_lines(self.buf, from, to, false, {})
  end
  -- Neovim keeps a window's top line number when rows are inserted above it, so the view is moved to keep the text
  -- still.
  local views = {}
  for _, win in ipairs(from == 0 and #self.parts > 0 and vim.fn.win_findbuf(self.buf) or {}) do
    views[win] = api.nvim_buf_line_count(self.buf) > 1 and api.nvim_win_call(win, vim.fn.winsaveview) or nil
  end
  if api.nvim_buf_line_count(self.buf) == 1 then
    -- The blank line is replaced too. Otherwise the cursor would move down with it, and Neovim would scroll.
    api.nvim_buf_set_lines(self.buf, 0, 1, false, vim.list_extend(vim.list_slice(rows), { "" }))
  else
    api.nvim_buf_set_lines(self.buf, from, from, false, rows)
  end
  for win, view in pairs(to == from and views or {}) do
    view.topline = view.topline + #rows
    view.lnum = view.lnum + #rows
    api.nvim_win_call(win, function()
      vim.fn.winrestview(view)
    end)
  end
end

---@private
---@param win integer
---@return boolean
function Document:is_following(win)
  local last = api.nvim_buf_line_count(self.buf)
  -- The mouse wheel can scroll a window to the end without moving its cursor there.
  return api.nvim_win_get_cursor(win)[1] == last
    or win ~= api.nvim_get_current_win() and not window.is_float(win) and vim.fn.line("w$", win) == last
end

---@private
---@param change fun(windows: integer[])
---@param text_first? boolean
function Document:edit(change, text_first)
  if self.closed then
    return
  end
  local started = uv.hrtime()
  local windows = vim.fn.win_findbuf(self.buf)
  local following = {}
  for _, win in ipairs(windows) do
    following[#following + 1] = self:is_following(win) and win or nil
  end
  local near_huge_line = vim.tbl_filter(function(win)
    return self.huge_lines:is_near(win)
  end, following)
  for _, win in ipairs(near_huge_line) do
    -- Neovim scrolls after each change above the cursor, so the cursor waits on the first line.
    vim.fn.win_execute(win, "call winrestview({'lnum': 1, 'col': 0})")
  end
  vim.bo[self.buf].modifiable = true
  change(windows)
  vim.bo[self.buf].modifiable = false
  if self.hooks.on_write then
    self.hooks.on_write()
  end
  for _, win in ipairs(near_huge_line) do
    self.huge_lines:scroll_to_end(win)
  end
  self.huge_lines:update()
  for _, win in ipairs(following) do
    if not self.huge_lines:is_near(win) then
      api.nvim_win_set_cursor(win, { api.nvim_buf_line_count(self.buf), 0 })
    end
  end
  self.painter:pause_if_heavy(started)
  self.painter:paint(text_first)
end

return Document
