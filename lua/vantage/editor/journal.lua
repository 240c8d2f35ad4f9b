-- Records what has changed in a buffer since the daemon last read it, and who changed it.
local buffers = require("vantage.editor.buffers")

local api = vim.api
local M = {}

---@class vantage.Journal
---@field version integer? The changedtick of the last state that the daemon got.
---@field head integer How many lines at the start have not changed since.
---@field tail integer How many lines at the end have not changed since.
---@field count integer
---@field slice? integer The number of lines in each part, while the text is being sent in parts.
---@field cause? "typed"|"formatted"|"other" `other` also covers a mix of causes.

---@class vantage.BufferState
---@field version integer
---@field modified boolean
---@field text string
---@field head integer
---@field tail integer
---@field partial boolean
---@field format { fileformat: string, fileencoding: string, bomb: boolean, endofline: boolean }
---@field typed boolean
---@field formatted boolean

local MAX_BYTES = 32 * 1024 * 1024
---A long text is sent in parts, because reading it all would block the main loop for several frames.
local SLICE_LINES = 4000
local MAX_SLICES = 32

---The keys that run a plugin's code: <Cmd>, and the internal key code of a Lua mapping.
local PLUGIN_KEYS = { [vim.keycode("<Cmd>")] = true, ["\128\253g"] = true }

local journals = {} ---@type table<integer, vantage.Journal>
local listeners = {} ---@type fun(buf: integer)[]
local by_daemon = false
local by_key = false

---@param key string
local function note_key(key)
  by_key = not PLUGIN_KEYS[key] and api.nvim_get_mode().mode:match("^[nvV\22sS\19]") ~= nil
  if by_key then
    vim.schedule(function()
      by_key = false
    end)
  end
end

---@param buf integer
---@return "typed"|"formatted"|"other"
local function current_cause(buf)
  -- The call stack shows whether a write is in progress. Our own autocommand could run too late, after the formatter's.
  if vim.fn.expand("<stack>"):find("BufWrite", 1, true) then
    return "formatted"
  end
  local typing = by_key or api.nvim_get_mode().mode:match("^[iR]")
  return typing and buf == api.nvim_get_current_buf() and "typed" or "other"
end

---@param buf integer
---@param journal vantage.Journal
local function note_change(buf, journal)
  if not by_daemon then
    local cause = current_cause(buf)
    journal.cause = (journal.cause or cause) == cause and cause or "other"
    for _, listener in ipairs(listeners) do
      listener(buf)
    end
  end
end

---@param buf integer
---@return vantage.Journal
local function attach(buf)
  local journal = { head = 0, tail = 0, count = 0 } ---@type vantage.Journal
  journals[buf] = journal
  vim.on_key(note_key, api.nvim_create_namespace("vantage.journal"))
  api.nvim_buf_attach(buf, false, {
    on_lines = function(_, _, _, first, old_end, new_end)
      -- The edit makes parts that were already sent stale. Larger parts let the transfer finish while the user types.
      journal.slice = journal.slice and first < journal.head and 2 * journal.slice or journal.slice
      journal.head = math.min(journal.head, first)
      journal.tail = math.max(0, math.min(journal.tail, journal.count - old_end))
      journal.count = journal.count + new_end - old_end
      note_change(buf, journal)
    end,
    on_reload = function()
      journal.version = nil
      journal.cause = nil
    end,
    on_detach = function()
      journals[buf] = nil
    end,
  })
  return journal
end

---@param params { path: string, since: integer? }
---@return vantage.BufferState?
function M.state(params)
  local buf = buffers.find(params.path)
  if not buf then
    return nil
  end
  local journal = journals[buf] or attach(buf)
  local count = api.nvim_buf_line_count(buf)
  local options = vim.bo[buf]
  if api.nvim_buf_get_offset(buf, count) > MAX_BYTES then
    error("its buffer is over 32 MiB", 0)
  end
  local head = 0
  local tail = 0
  if params.since and params.since == journal.version and count == journal.count then
    head, tail = journal.head, math.min(journal.tail, count - journal.head)
  end
  journal.slice = journal.slice or math.max(SLICE_LINES, math.ceil(count / MAX_SLICES))
  local stop = math.min(count - tail, head + journal.slice)
  local cause = journal.cause
  local lines = api.nvim_buf_get_lines(buf, head, stop, true)
  local partial = stop < count - tail
  lines[#lines + 1] = ""
  journal.version = api.nvim_buf_get_changedtick(buf)
  journal.count = count
  if partial then
    journal.head = stop
    journal.tail = tail
  else
    journal.head = count
    journal.tail = count
    journal.cause = nil
    journal.slice = nil
  end
  return {
    version = journal.version,
    modified = buffers.is_unsaved(buf),
    text = table.concat(lines, "\n"),
    head = head,
    tail = tail,
    partial = partial,
    typed = cause == "typed",
    formatted = cause == "formatted",
    format = {
      fileformat = options.fileformat,
      fileencoding = options.fileencoding,
      bomb = options.bomb,
      endofline = options.endofline,
    },
  }
end

---Runs `change` as an edit by the daemon. Such an edit does not count as the user accepting a hunk.
---@param change fun()
function M.as_daemon(change)
  by_daemon = true
  local ok, failure = pcall(change)
  by_daemon = false
  if not ok then
    error(failure, 0)
  end
end

---@param listener fun(buf: integer) Runs under textlock when anyone but the daemon changes a buffer that the daemon has
---read.
function M.on_change(listener)
  table.insert(listeners, listener)
end

return M
