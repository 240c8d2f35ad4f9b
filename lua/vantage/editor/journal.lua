-- What has changed in a buffer since the daemon last asked for it, and who changed it.
local buffers = require("vantage.editor.buffers")

local api = vim.api
local M = {}

---@class vantage.Journal
---@field version integer? Of the last state that the daemon got.
---@field head integer How many lines at the start have not changed since.
---@field tail integer Likewise at the end.
---@field count integer
---@field slice? integer While the daemon gets the text in parts, how many lines each has.
---@field cause? "typed"|"formatted"|"other" `other` also stands for a mix.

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
---A long text goes in parts, since reading it at once would hold the main loop for several frames.
local SLICE_LINES, MAX_SLICES = 4000, 32

---Keys that hand over to a plugin: <Cmd>, and the code of a Lua mapping.
local DELEGATING = { [vim.keycode("<Cmd>")] = true, ["\128\253g"] = true }

local journals = {} ---@type table<integer, vantage.Journal>
local listeners = {} ---@type fun(buf: integer)[]
local by_daemon, by_key = false, false

---@param key string
local function note_key(key)
  by_key = not DELEGATING[key] and api.nvim_get_mode().mode:match("^[nvV\22sS\19]") ~= nil
  if by_key then
    vim.schedule(function()
      by_key = false
    end)
  end
end

---@param buf integer
---@return "typed"|"formatted"|"other"
local function present_cause(buf)
  -- An autocommand of our own could run after the formatter's. The stack names the event whoever comes first.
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
    local cause = present_cause(buf)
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
      -- Parts that were sent are out of date. Larger ones outrun the typing.
      journal.slice = journal.slice and first < journal.head and 2 * journal.slice or journal.slice
      journal.head = math.min(journal.head, first)
      journal.tail = math.max(0, math.min(journal.tail, journal.count - old_end))
      journal.count = journal.count + new_end - old_end
      note_change(buf, journal)
    end,
    on_reload = function()
      journal.version, journal.cause = nil, nil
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
  local journal, count, options = journals[buf] or attach(buf), api.nvim_buf_line_count(buf), vim.bo[buf]
  if api.nvim_buf_get_offset(buf, count) > MAX_BYTES then
    error("its buffer is over 32 MiB", 0)
  end
  local head, tail = 0, 0
  if params.since and params.since == journal.version and count == journal.count then
    head, tail = journal.head, math.min(journal.tail, count - journal.head)
  end
  journal.slice = journal.slice or math.max(SLICE_LINES, math.ceil(count / MAX_SLICES))
  local stop, cause = math.min(count - tail, head + journal.slice), journal.cause
  local lines, partial = api.nvim_buf_get_lines(buf, head, stop, true), stop < count - tail
  lines[#lines + 1] = ""
  journal.version, journal.count = api.nvim_buf_get_changedtick(buf), count
  if partial then
    journal.head, journal.tail = stop, tail
  else
    journal.head, journal.tail, journal.cause, journal.slice = count, count, nil, nil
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

---Runs `change`, which is the daemon's doing and nobody's consent.
---@param change fun()
function M.as_daemon(change)
  by_daemon = true
  local ok, failure = pcall(change)
  by_daemon = false
  if not ok then
    error(failure, 0)
  end
end

---@param listener fun(buf: integer) Runs, with the text locked, when anyone else changes a buffer that the daemon has seen.
function M.on_change(listener)
  table.insert(listeners, listener)
end

return M
