-- Notes above lines of code: stored annotations, which every editor shows, and notes that a feature pins to a buffer.
local Sheet = require("vantage.explain.notes.buffer_notes")
local buffers = require("vantage.editor.buffers")
local client = require("vantage.daemon.client")

local api = vim.api
local M = {}

local sheets = {} ---@type table<integer, vantage.Sheet>
local annotated = {} ---@type table<string, true> By real path.
local following = false

---@param buf integer
---@return vantage.Sheet
local function sheet_of(buf)
  sheets[buf] = sheets[buf] or Sheet.new(buf)
  return sheets[buf]
end

---@param buf integer
---@return string? path With no link in it, as the daemon knows files.
function M.real_path(buf)
  local path = Sheet.file_of(buf)
  return path and vim.fn.resolve(path)
end

---@param buf integer
local function refresh(buf)
  if annotated[M.real_path(buf) or ""] or sheets[buf] and #sheets[buf]:notes() > 0 then
    sheet_of(buf):sync()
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

---Like `follow`, and starts the daemon if need be.
function M.show()
  M.follow()
  client.request({ method = "GET", path = "/v1/health" }, require("vantage.ui.notify").if_problem)
end

---Replaces the notes that `owner` has in a buffer.
---@param buf integer
---@param owner string
---@param notes vantage.Note[]
---@param on_drawn? fun() By then each note has its `line` and `rows`.
function M.pin(buf, owner, notes, on_drawn)
  sheet_of(buf).pinned[owner] = notes
  sheet_of(buf):sync(on_drawn)
end

---@param buf integer
---@param owner string
---@return vantage.Note[]
function M.pinned(buf, owner)
  return sheets[buf] and sheets[buf].pinned[owner] or {}
end

---Removes the notes of `owner` from every buffer.
---@param owner string
function M.unpin(owner)
  for _, sheet in pairs(sheets) do
    if sheet.pinned[owner] then
      sheet.pinned[owner] = nil
      sheet:draw()
    end
  end
end

---Removes the pinned notes of a buffer that pass `test`.
---@param buf integer
---@param test fun(note: vantage.Note): boolean
function M.drop(buf, test)
  local sheet = sheet_of(buf)
  for owner, notes in pairs(sheet.pinned) do
    local kept = vim.tbl_filter(function(note)
      return not test(note)
    end, notes)
    sheet.pinned[owner] = kept[1] and kept
  end
  sheet:draw()
end

---@param buf integer
---@return vantage.Note[]
function M.of(buf)
  return sheets[buf] and sheets[buf]:notes() or {}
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
    sheets[event.buf] = nil
  end,
})

api.nvim_create_autocmd({ "WinResized", "BufWinEnter", "TabEnter", "WinScrolled", "CursorHold" }, {
  group = group,
  callback = function(event)
    local scrolled = event.event == "WinScrolled" and vim.v.event or {}
    for _, win in ipairs(next(sheets) and api.nvim_tabpage_list_wins(0) or {}) do
      local sheet, moved = sheets[api.nvim_win_get_buf(win)], scrolled[tostring(win)]
      if sheet then
        sheet:rewrap()
      end
      if sheet and moved and moved.topline < 0 then
        Sheet.reveal_top(win)
      end
    end
  end,
})

return M
