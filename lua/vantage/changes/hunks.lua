-- The commands that move between hunks, and accept, reject and restore them.
local buffers = require("vantage.editor.buffers")
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")
local pending = require("vantage.changes.pending")
local quickfix = require("vantage.changes.quickfix")
local resolve = require("vantage.changes.resolve")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

---@class vantage.HunkOpts: vantage.CommandOpts
---@field bang? boolean Acts on all hunks of the buffer.

---The hunk ids chosen in this turn of the main loop, by action and path. A `:cdo` thus sends one request for each file.
local batches = { accept = {}, reject = {} } ---@type table<string, table<string, string[]>>

---@param path string
---@param action vantage.Resolution
---@param ids? string[]
local function send(path, action, ids)
  resolve.send(action, { { path = path, hunks = ids } })
end

---@param path string
---@param action "accept"|"reject"
---@param ids string[]
local function send_batched(path, action, ids)
  local batch = batches[action]
  if not batch[path] then
    batch[path] = {}
    vim.schedule(function()
      local all = batch[path]
      batch[path] = nil
      send(path, action, all)
    end)
  end
  vim.list_extend(batch[path], ids)
end

---@param hunk vantage.Hunk
---@param count integer The number of lines in the buffer.
---@return integer first The first line that has the hunk's sign.
---@return integer last
local function lines_of(hunk, count)
  local first = math.min(hunk.line, count)
  return first, first + math.max(hunk.count - 1, 0)
end

---@param action "accept"|"reject"
---@param opts vantage.HunkOpts
local function decide(action, opts)
  local buf = api.nvim_get_current_buf()
  local count = api.nvim_buf_line_count(0)
  local path = buffers.real(buf)
  local version = api.nvim_buf_get_changedtick(buf)
  local _, from, to = scope.lines(opts)
  if scope.visual_range() then
    vim.cmd.normal({ vim.keycode("<Esc>"), bang = true })
  end
  if quickfix.is_current_window() then
    return quickfix.decide(action, opts.bang and 1 or from, opts.bang and count or to)
  end
  local link = from == 1 and quickfix.take_current_link()
  if link then
    return send(link.path, action, link.hunks)
  end
  pending.with_hunks(buf, function(hunks)
    if not path or #hunks == 0 then
      return notify.info("No change is pending in this buffer.")
    elseif opts.bang then
      return send(path, action)
    elseif api.nvim_buf_is_loaded(buf) and api.nvim_buf_get_changedtick(buf) ~= version then
      return notify.info("The buffer changed before its hunks were known. Try again.")
    end
    local ids = {}
    for _, hunk in ipairs(hunks) do
      local first, last = lines_of(hunk, count)
      ids[#ids + 1] = first <= to and last >= from and hunk.id or nil
    end
    if #ids == 0 then
      return notify.info(("No hunk here. Add ! to %s all hunks in the buffer."):format(action))
    end
    send_batched(path, action, ids)
  end)
end

---Applies the hunks that were left unsaved in this file. With `bang`, discards them.
---@param opts vantage.Args
function M.restore(opts)
  local path = buffers.real(0)
  if not path then
    return notify.info("This buffer has no file.")
  end
  client.request({ method = "GET", path = "/v1/changes", query = { path = path } }, function(problem, list)
    if problem then
      notify.error(problem.detail)
    elseif list.items[1].offered == 0 then
      notify.info("No unsaved hunks were left in this file.")
    else
      send(path, opts.bang and "discard" or "restore")
    end
  end)
end

---Moves the cursor by `[count]` hunks, and wraps around at the ends of the buffer.
---@param direction 1|-1
local function jump(direction)
  local win = api.nvim_get_current_win()
  local buf = api.nvim_get_current_buf()
  local steps = vim.v.count1
  pending.with_hunks(buf, function(hunks)
    if api.nvim_get_current_win() ~= win or api.nvim_get_current_buf() ~= buf then
      return
    elseif #hunks == 0 then
      return notify.info("No change is pending in this buffer.")
    end
    local cursor = vim.fn.line(".")
    local count = api.nvim_buf_line_count(buf)
    local passed = 0
    for _, hunk in ipairs(hunks) do
      local first, last = lines_of(hunk, count)
      local is_passed = last < cursor or direction == 1 and first <= cursor
      passed = passed + (is_passed and 1 or 0)
    end
    local index = (direction == 1 and passed + steps - 1 or passed - steps) % #hunks + 1
    vim.cmd.normal({ lines_of(hunks[index], count) .. "G^zv", bang = true })
    require("vantage.changes.marks").reveal(buf, hunks[index])
  end)
end

---Keeps the hunks in the range, in the selection or at the cursor.
---@param opts vantage.HunkOpts
function M.accept(opts)
  decide("accept", opts)
end

---Reverts the hunks in the range, in the selection or at the cursor.
---@param opts vantage.HunkOpts
function M.reject(opts)
  decide("reject", opts)
end

function M.accept_all()
  decide("accept", { bang = true })
end

function M.reject_all()
  decide("reject", { bang = true })
end

function M.next()
  jump(1)
end

function M.previous()
  jump(-1)
end

return M
