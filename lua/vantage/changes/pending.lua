-- Keeps the hunks of visible buffers up to date. The daemon says which files have hunks, and computes them.
local buffers = require("vantage.editor.buffers")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local journal = require("vantage.editor.journal")
local marks = require("vantage.changes.marks")
local notify = require("vantage.ui.notify")

local api = vim.api
local M = {}

local DEBOUNCE_MS = 120

---@class vantage.TrackedBuffer
---@field serial? integer The daemon's revision number of the hunks that are drawn.
---@field version? integer The buffer's changedtick when the hunks were drawn.
---@field hunks? vantage.Hunk[] The hunks as the daemon last sent them.
---@field offered integer
---@field asking? boolean
---@field timer uv.uv_timer_t

local serials = {} ---@type table<string, integer> The latest revision number of each file that has hunks.
local watched = {} ---@type table<integer, vantage.TrackedBuffer>

---@param buf integer
---@param hunks vantage.Hunk[]
local function announce(buf, hunks)
  vim.b[buf].vantage_hunks = #hunks > 0 and #hunks or nil
  api.nvim_exec_autocmds("User", { pattern = "VantageHunks", modeline = false, data = { buf = buf, count = #hunks } })
end

---@param buf integer
local function forget(buf)
  if watched[buf] then
    watched[buf].timer:close()
    watched[buf] = nil
    marks.clear(buf)
    announce(buf, {})
  end
end

---@param buf integer
---@return vantage.TrackedBuffer
local function watch(buf)
  watched[buf] = watched[buf] or { offered = 0, timer = assert(vim.uv.new_timer()) }
  return watched[buf]
end

---@param file vantage.FileChanges
---@param buf integer
---@return boolean
local function fits(file, buf)
  if file.version then
    return file.version == api.nvim_buf_get_changedtick(buf)
  end
  -- The daemon does not read the buffer of a binary file. The hunks of such a file have no lines that could be stale.
  return vim.iter(file.hunks):all(function(hunk)
    return hunk.whole_file
  end) and (#file.hunks > 0 or not file.serial)
end

---Draws the hunks that the daemon sent for a file, unless its buffer has changed since.
---@param file vantage.FileChanges
function M.show(file)
  local buf = buffers.find(file.path)
  if not buf or not fits(file, buf) then
    return
  elseif not file.serial then
    return forget(buf)
  end
  local state = watch(buf)
  if file.serial < (state.serial or 0) then
    return
  elseif file.offered > state.offered then
    local notice = "%s had %d unsaved hunk%s. See :VantageRestore"
    notify.info(notice:format(vim.fs.basename(file.path), file.offered, file.offered > 1 and "s" or ""))
  end
  state.serial = file.serial
  state.version = api.nvim_buf_get_changedtick(buf)
  state.offered = file.offered
  state.hunks = file.hunks
  marks.set(buf, config.ui.diff.enable and file.hunks or {})
  announce(buf, file.hunks)
end

---@param path string
---@return vantage.Request
local function query(path)
  return { method = "GET", path = "/v1/changes", query = { path = path } }
end

local refresh ---@type fun(buf: integer)

---@param buf integer
local function refresh_soon(buf)
  if watched[buf] then
    watched[buf].timer:start(DEBOUNCE_MS, 0, function()
      vim.schedule_wrap(refresh)(buf)
    end)
  end
end

function refresh(buf)
  local path = api.nvim_buf_is_loaded(buf) and buffers.real(buf)
  if not path or not serials[path] then
    return forget(buf)
  end
  local state = watch(buf)
  local is_current = (state.serial or -1) >= serials[path] and state.version == api.nvim_buf_get_changedtick(buf)
  if is_current or state.asking then
    return
  end
  state.asking = true
  client.request_passively(query(path), function(problem, list)
    state.asking = false
    if problem then
      vim.notify_once("Vantage: " .. problem.detail, vim.log.levels.WARN)
      return
    end
    M.show(list.items[1])
    -- No version means that the daemon cannot read the buffer, so asking again would not help.
    if list.items[1].version then
      refresh_soon(buf)
    end
  end)
end

---@param files { path: string, serial: integer }[]
function M.update(files)
  serials = {}
  for _, file in ipairs(files) do
    serials[file.path] = file.serial
  end
  for _, buf in ipairs(buffers.loaded()) do
    if watched[buf] or #vim.fn.win_findbuf(buf) > 0 then
      refresh(buf)
    end
  end
  api.nvim_exec_autocmds("User", { pattern = "VantageChanges", modeline = false })
end

---@return boolean
function M.has_any()
  return next(serials) ~= nil
end

---Forgets the revision numbers, because a new daemon counts from the start.
function M.forget_revisions()
  for _, state in pairs(watched) do
    state.serial = nil
  end
end

---@param buf integer
---@return vantage.Hunk[] hunks The hunks at the time of the last `User VantageHunks`.
function M.latest(buf)
  return watched[buf] and watched[buf].hunks or {}
end

local waiting = {} ---@type table<string, fun(hunks: vantage.Hunk[])[]>

---Calls `use` at once with the drawn hunks. If none are drawn, asks the daemon first, and starts it if necessary.
---@param buf integer
---@param use fun(hunks: vantage.Hunk[])
function M.with_hunks(buf, use)
  local hunks = marks.get(buf)
  local path = buffers.real(buf)
  if #hunks > 0 or not path then
    return use(hunks)
  elseif waiting[path] then
    return table.insert(waiting[path], use)
  end
  waiting[path] = { use }
  client.request(query(path), function(problem, list)
    local users = waiting[path]
    waiting[path] = nil
    if problem then
      return notify.error(problem.detail)
    end
    M.show(list.items[1])
    for _, user in ipairs(users) do
      user(list.items[1].hunks)
    end
  end)
end

journal.on_change(refresh_soon)

local group = api.nvim_create_augroup("vantage.changes", {})
api.nvim_create_autocmd({ "BufWinEnter", "BufReadPost", "BufWritePost", "BufFilePost" }, {
  group = group,
  callback = function(event)
    if next(serials) then
      vim.schedule_wrap(refresh)(event.buf)
    end
  end,
})
api.nvim_create_autocmd({ "BufUnload", "BufFilePre" }, {
  group = group,
  callback = function(event)
    forget(event.buf)
  end,
})

return M
