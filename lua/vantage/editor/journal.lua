-- Records what has changed in a buffer since the daemon last read it, and who changed it.
local buffers = require("vantage.editor.buffers")
local cause = require("vantage.editor.cause")

local api = vim.api
local M = {}

---@class vantage.Journal
---@field version integer? The changedtick of the last state that the daemon got.
---@field head integer How many lines at the start have not changed since.
---@field tail integer How many lines at the end have not changed since.
---@field count integer
---@field slice? integer The number of lines in each part, while the text is being sent in parts.
---@field causes table<vantage.Cause, true?>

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

local journals = {} ---@type table<integer, vantage.Journal>
local listeners = {} ---@type fun(buf: integer)[]
local by_daemon = false

---@param buf integer
---@return vantage.Journal
local function attach(buf)
  local journal = { head = 0, tail = 0, count = 0, causes = {} } ---@type vantage.Journal
  -- Nobody saw who made the changes that the buffer has already.
  journal.causes.other = vim.bo[buf].modified or nil
  journals[buf] = journal
  api.nvim_buf_attach(buf, false, {
    on_lines = function(_, _, _, first, old_end, new_end)
      -- The edit makes parts that were already sent stale. Larger parts let the transfer finish while the user types.
      journal.slice = journal.slice and first < journal.head and 2 * journal.slice or journal.slice
      journal.head = math.min(journal.head, first)
      journal.tail = math.max(0, math.min(journal.tail, journal.count - old_end))
      journal.count = journal.count + new_end - old_end
      if not by_daemon then
        journal.causes[cause.of_change(buf, first, old_end)] = true
        for _, listener in ipairs(listeners) do
          listener(buf)
        end
      end
    end,
    on_reload = function()
      journal.version = nil
      journal.causes = {}
    end,
    on_detach = function()
      journals[buf] = nil
    end,
  })
  return journal
end

---Starts recording who changes the buffer, if it has a file.
---@param buf integer
function M.track(buf)
  if not journals[buf] and api.nvim_buf_is_loaded(buf) and buffers.file(buf) then
    attach(buf)
  end
end

---@param key string
---@param typed string
function M.note_key(key, typed)
  M.track(api.nvim_get_current_buf())
  cause.note_key(key, typed)
end

---Says who has changed the buffer since the daemon last read it. If a plugin has changed it, both results are false,
---because the daemon could not tell that change from the user's.
---@param buf integer
---@return boolean typed
---@return boolean formatted
function M.causes(buf)
  local causes = journals[buf] and journals[buf].causes or {}
  if causes.other then
    return false, false
  end
  return causes.typed == true, causes.formatted == true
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
  local typed, formatted = M.causes(buf)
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
    journal.causes = {}
    journal.slice = nil
  end
  return {
    version = journal.version,
    modified = buffers.is_unsaved(buf),
    text = table.concat(lines, "\n"),
    head = head,
    tail = tail,
    partial = partial,
    typed = typed,
    formatted = formatted,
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

---@param listener fun(buf: integer) Runs under textlock when anyone but the daemon changes a buffer that has a journal.
function M.on_change(listener)
  table.insert(listeners, listener)
end

-- A command such as `:cdo` changes buffers in which no key was pressed.
api.nvim_create_autocmd("BufEnter", {
  group = api.nvim_create_augroup("vantage.journal", {}),
  callback = function(event)
    M.track(event.buf)
  end,
})

return M
