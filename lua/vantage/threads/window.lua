-- The thread window: a split that shows one thread, and the model's answer while it streams.
local actions = require("vantage.threads.actions")
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local keys = require("vantage.ui.keys")
local notify = require("vantage.ui.notify")
local render = require("vantage.threads.render")
local threads = require("vantage.threads.client")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local REDRAW_MS = 40

---@class vantage.ShownThread
---@field buf integer
---@field thread vantage.Thread
---@field rows vantage.ThreadRow[]
---@field stream? { run: string, text: string, entry: string?, stop: fun(), has_redraw: boolean? }
---@field stop_request? fun()

local shown ---@type vantage.ShownThread?

---@return vantage.ShownThread?
local function current()
  return shown and api.nvim_buf_is_loaded(shown.buf) and shown or nil
end

local function close()
  local state = current()
  if state then
    api.nvim_buf_delete(state.buf, { force = true })
  end
end

---@param thread vantage.Thread
---@return boolean
local function has_fix(thread)
  return thread.finding ~= nil and thread.finding.fix ~= nil
end

---@param state vantage.ShownThread
---@return vantage.Binding[] bindings The key that applies a fix is first.
local function bindings(state)
  local keymaps = config.ui.threads.keymaps
  local function go_to_code()
    actions.go_to_code(state.thread, (state.rows[vim.fn.line(".")] or {}).hunk)
  end
  local function fix()
    -- The fix must have been on the screen before it is applied.
    if has_fix(state.thread) and vim.fn.line("w$") < vim.fn.line("$") - 1 then
      vim.cmd.normal({ "G", bang = true })
      return notify.info("This is the fix. Press the key again to apply it.")
    end
    actions.fix(state.thread)
  end
  local shared = actions.bindings(function()
    return state.thread
  end)
  table.insert(shared, 1, { keys = keymaps.fix, label = "apply fix", action = fix })
  table.insert(shared, 5, { keys = keymaps.open, label = "code", action = go_to_code })
  table.insert(shared, 6, { keys = keymaps.close, label = "close", action = close })
  return shared
end

---@param state vantage.ShownThread
local function draw(state)
  local rows = render.rows(state.thread)
  if state.thread.status == "sent" then
    vim.list_extend(rows, { { "" }, { "Working…", "VantageBusy" } })
    render.add_text(rows, state.stream and state.stream.text or "")
  end
  local following = vim.tbl_filter(function(win)
    return vim.fn.line("w$", win) >= #state.rows
  end, vim.fn.win_findbuf(state.buf))
  render.write(state.buf, rows, state.rows)
  local has_grown = #state.rows > 0 and #rows > #state.rows
  state.rows = rows
  for _, win in ipairs(has_grown and following or {}) do
    api.nvim_win_set_cursor(win, { #rows, 0 })
  end
  for _, win in ipairs(vim.fn.win_findbuf(state.buf)) do
    local title = { { " " .. render.headline(state.thread), render.highlight(state.thread) } }
    local hints =
      keys.hints(vim.list_slice(bindings(state), has_fix(state.thread) and 1 or 2), api.nvim_win_get_width(win))
    window.set(win, { winbar = chunks.bar(title), statusline = "%=" .. chunks.bar(hints) })
  end
end

---@param state vantage.ShownThread
local function stop_stream(state)
  if state.stream then
    state.stream.stop()
    state.stream = nil
  end
end

---Shows the text of an answer while it streams. The text of a round is about all of its requests, and is not shown.
---@param state vantage.ShownThread
local function follow_answer(state)
  local thread = state.thread
  local is_round = vim.iter(thread.messages):any(function(message)
    return message.delivery == "sent"
  end)
  local run = thread.status == "sent" and not is_round and thread.run or nil
  if state.stream and state.stream.run == run then
    return
  end
  stop_stream(state)
  if not run or not thread.session then
    return
  end
  local stream = { run = run, text = "" }
  stream.stop = require("vantage.daemon.runs").follow(thread.session, "0", function(event)
    if event.type ~= "text.delta" and event.type ~= "entry.reset" then
      return
    end
    local continues = event.type == "text.delta" and event.entry == stream.entry
    stream.text = (continues and stream.text or "") .. event.text
    stream.entry = event.entry
    if not stream.has_redraw then
      stream.has_redraw = true
      vim.defer_fn(function()
        stream.has_redraw = false
        if current() == state then
          draw(state)
        end
      end, REDRAW_MS)
    end
  end, function() end)
  state.stream = stream
end

---@param state vantage.ShownThread
---@param thread vantage.Thread
local function set_thread(state, thread)
  state.thread = thread
  follow_answer(state)
  draw(state)
end

---@param thread vantage.Thread
---@return vantage.ShownThread
local function create(thread)
  local state = { buf = window.scratch("wipe"), thread = thread, rows = {} } ---@type vantage.ShownThread
  keys.bind(state.buf, bindings(state))
  require("vantage.editor.jump").bind_goto_file(state.buf, function() end)
  api.nvim_create_autocmd("BufUnload", {
    buffer = state.buf,
    callback = function()
      stop_stream(state)
    end,
  })
  return state
end

---@param thread vantage.Thread
---@param enter? boolean Moves the cursor into the window.
function M.open(thread, enter)
  require("vantage.threads.peek").close()
  local state = current() or create(thread)
  shown = state
  local win = window.showing(state.buf)
  if not win then
    local height = window.cells(config.ui.threads.height, vim.o.lines)
    win = api.nvim_open_win(state.buf, false, { split = "below", win = -1, height = height })
    window.set_prose_options(win, { winfixheight = true, conceallevel = 0, foldenable = false, foldcolumn = "0" })
    vim.bo[state.buf].filetype = "vantage_thread"
    vim.bo[state.buf].syntax = "markdown"
  end
  local is_other = state.thread.id ~= thread.id
  api.nvim_buf_set_name(state.buf, "vantage://thread/" .. thread.id)
  set_thread(state, thread)
  if is_other then
    api.nvim_win_set_cursor(win, { 1, 0 })
  end
  if enter then
    api.nvim_set_current_win(win)
  end
  -- The thread may have changed since the caller got it.
  M.refresh()
end

---Opens a thread of a workspace by its id, once the user is not typing. The cursor stays where it is.
---@param id string
---@param place vantage.Place
function M.show(id, place)
  threads.find(place, id, function(thread)
    require("vantage.ui.idle").run(function()
      M.open(thread)
    end)
  end)
end

function M.refresh()
  local state = current()
  if not state then
    return
  elseif state.stop_request then
    state.stop_request()
  end
  local request = { method = "GET", path = "/v1/threads/" .. state.thread.id }
  state.stop_request = client.request_passively(request, function(problem, thread)
    if current() ~= state then
      return
    elseif thread then
      thread.root = state.thread.root
      set_thread(state, thread)
    elseif problem and problem.code == "not_found" then
      close()
    end
  end)
end

---@return vantage.Thread? thread The thread of this window, if the cursor is in the window.
function M.at_cursor()
  local state = current()
  return state and state.buf == api.nvim_get_current_buf() and state.thread or nil
end

return M
