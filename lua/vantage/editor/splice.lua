-- Puts the daemon's edits into buffers.
local buffers = require("vantage.editor.buffers")
local disk = require("vantage.editor.disk")
local journal = require("vantage.editor.journal")
local unsaved = require("vantage.editor.unsaved")

local api = vim.api
local M = {}

local TOO_LATE = "it was busy for too long, so the edit was not made"

---@alias vantage.Splice { start: integer, end: integer, lines: string[] }

---@param buf integer
local function end_undo_step(buf)
  api.nvim_buf_call(buf, function()
    vim.go.undolevels = vim.go.undolevels
  end)
end

---@param buf integer
---@return { name: string, line: integer, column: integer }[]
local function named_marks(buf)
  local marks = {}
  for _, mark in ipairs(vim.list_extend(vim.fn.getmarklist(buf), vim.fn.getmarklist())) do
    if mark.pos[1] == buf and mark.mark:match("%a") then
      table.insert(marks, { name = mark.mark:sub(2), line = mark.pos[2], column = mark.pos[3] - 1 })
    end
  end
  return marks
end

---@param buf integer
---@param splices vantage.Splice[] They are applied in this order.
---@return vantage.Splice[] inverse The splices that restore the text, if they are applied from last to first.
local function replace_lines(buf, splices)
  local marks = named_marks(buf)
  local inverse = {}
  for _, splice in ipairs(splices) do
    local old = api.nvim_buf_get_lines(buf, splice.start, splice["end"], true)
    table.insert(inverse, { start = splice.start, ["end"] = splice.start + #splice.lines, lines = old })
    api.nvim_buf_set_lines(buf, splice.start, splice["end"], true, splice.lines)
    -- Neovim drops the marks of a line that is replaced.
    for _, mark in ipairs(#splice.lines > 0 and marks or {}) do
      if mark.line > splice.start and mark.line <= splice["end"] then
        api.nvim_buf_set_mark(buf, mark.name, math.min(mark.line, splice.start + #splice.lines), mark.column, {})
      end
    end
  end
  return inverse
end

---@param deadline integer? In milliseconds since the Unix epoch.
---@return boolean
local function has_passed(deadline)
  local seconds, microseconds = vim.uv.gettimeofday()
  return deadline ~= nil and seconds * 1000 + microseconds / 1000 > deadline
end

---Sends `didSave`, because some language servers check a file only when it is saved.
---@param buf integer
local function tell_servers_saved(buf)
  local method = "textDocument/didSave"
  for _, server in ipairs(package.loaded["vim.lsp"] and vim.lsp.get_clients({ bufnr = buf }) or {}) do
    local save = vim.tbl_get(server.server_capabilities, "textDocumentSync", "save")
    if save then
      local text = type(save) == "table" and save.includeText and unsaved.contents(buf) or nil
      server:notify(method, { textDocument = { uri = vim.uri_from_bufnr(buf) }, text = text })
    end
  end
end

---@param params { path: string, version: integer, splices: vantage.Splice[], saved: integer?, deadline: integer? }
---@return boolean applied
function M.apply(params)
  local buf = buffers.find(params.path)
  if not buf or api.nvim_buf_get_changedtick(buf) ~= params.version then
    return false
  elseif params.saved and params.saved ~= (vim.uv.fs_stat(params.path) or {}).size then
    return false
  elseif has_passed(params.deadline) then
    error(TOO_LATE, 0)
  elseif not vim.bo[buf].modifiable then
    error("its buffer is not 'modifiable'", 0)
  end
  journal.as_daemon(function()
    local was_modified = vim.bo[buf].modified
    end_undo_step(buf)
    local inverse = replace_lines(buf, params.splices)
    -- The daemon counts a late edit as failed. If the edit stayed, it would have no hunk.
    if not params.saved and has_passed(params.deadline) then
      replace_lines(buf, vim.iter(inverse):rev():totable())
      vim.bo[buf].modified = was_modified
      error(TOO_LATE, 0)
    end
    end_undo_step(buf)
    if params.saved then
      -- The buffer is still modified here. Only then does the write mark the earlier undo states as modified.
      disk.mark_in_sync(buf, false)
      tell_servers_saved(buf)
    end
  end)
  return true
end

return M
