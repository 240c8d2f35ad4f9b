-- The sidebar: the workspace's threads, grouped by what they need.
local actions = require("vantage.threads.actions")
local chunks = require("vantage.ui.chunks")
local config = require("vantage.config")
local keys = require("vantage.ui.keys")
local render = require("vantage.threads.render")
local threads = require("vantage.threads.client")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

---@class vantage.Sidebar
---@field buf integer
---@field place vantage.Place
---@field rows vantage.ThreadRow[]
---@field stop_request? fun()

local sidebar ---@type vantage.Sidebar?

---@return vantage.Sidebar?
local function current()
  return sidebar and api.nvim_buf_is_loaded(sidebar.buf) and sidebar or nil
end

local function close()
  local state = current()
  if state then
    api.nvim_buf_delete(state.buf, { force = true })
  end
end

---@param list vantage.Thread[]
---@return vantage.ThreadRow[]
local function rows_of(list)
  local rows = {} ---@type vantage.ThreadRow[]
  for _, group in ipairs(render.GROUPS) do
    local members = vim.tbl_filter(function(thread)
      return thread.group == group.name
    end, list)
    if #members > 0 then
      vim.list_extend(rows, #rows > 0 and { { "" } } or {})
      table.insert(rows, { ("%s (%d)"):format(group.label, #members), group.highlight })
    end
    for _, thread in ipairs(members) do
      local details = ("    %s · %s"):format(render.status(thread.status), render.location(thread))
      table.insert(rows, { (" #%s %s"):format(thread.id, chunks.line(thread.title)), thread = thread })
      table.insert(rows, { details, "VantageMuted", thread = thread })
    end
  end
  return #rows > 0 and rows or { { "No threads.", "VantageMuted" }, { ":VantageAsk starts one.", "VantageMuted" } }
end

---A thread that leaves its group takes no cursor along, so that the next key goes to the thread after it.
---@param state vantage.Sidebar
---@param list vantage.Thread[]
local function draw(state, list)
  local win = vim.fn.win_findbuf(state.buf)[1]
  local line = win and api.nvim_win_get_cursor(win)[1] or 1
  local selected = (state.rows[line] or {}).thread
  local rows = rows_of(list)
  render.write(state.buf, rows, state.rows)
  line = #state.rows == 0 and 2 or line
  state.rows = rows
  for index, row in ipairs(selected and rows or {}) do
    if selected and row.thread and row.thread.id == selected.id and row.thread.group == selected.group then
      line = index
      break
    end
  end
  if win then
    api.nvim_win_set_cursor(win, { math.min(line, #rows), 0 })
  end
end

---@param state vantage.Sidebar
---@param in_background boolean
local function load(state, in_background)
  if state.stop_request then
    state.stop_request()
  end
  state.stop_request = threads.list(state.place, function(list)
    if current() == state then
      draw(state, list)
    end
  end, in_background)
end

function M.refresh()
  local state = current()
  if state then
    load(state, true)
  end
end

---@return vantage.Thread? thread The thread on the cursor's line, if the cursor is in the sidebar.
function M.at_cursor()
  local state = current()
  return state and state.buf == api.nvim_get_current_buf() and (state.rows[vim.fn.line(".")] or {}).thread or nil
end

local function open_at_cursor()
  local thread = M.at_cursor()
  if thread and thread.path then
    actions.go_to_code(thread)
  end
  if thread then
    require("vantage.threads.window").open(thread, true)
  end
end

---The sidebar opens at the edge of the screen. Beside a window of fixed width, such as the chat, it splits the code instead.
---@return integer win -1 stands for the whole screen.
---@return integer width
local function window_to_split()
  local windows = api.nvim_tabpage_list_wins(0)
  local has_fixed_width = vim.iter(windows):any(function(win)
    return vim.wo[win].winfixwidth and not window.is_float(win) and api.nvim_win_get_width(win) < vim.o.columns
  end)
  local code = has_fixed_width and require("vantage.editor.jump").code_windows()[1]
  if code and vim.list_contains(windows, code) then
    return code, api.nvim_win_get_width(code)
  end
  return -1, vim.o.columns
end

---@return boolean is_open
function M.toggle()
  local was_visible = sidebar and current() and window.showing(sidebar.buf)
  close()
  if was_visible then
    return false
  end
  local state = { buf = window.scratch("wipe"), place = require("vantage.editor.scope").place(), rows = {} }
  sidebar = state
  local keymaps = config.ui.threads.keymaps
  local bindings = actions.bindings(M.at_cursor)
  table.insert(bindings, 1, { keys = keymaps.open, label = "open", action = open_at_cursor })
  table.insert(bindings, { keys = keymaps.close, label = "close", action = close })
  keys.bind(state.buf, bindings)
  local neighbour, room = window_to_split()
  local width = math.min(window.cells(config.ui.threads.width, vim.o.columns), math.floor(room / 2))
  local win = api.nvim_open_win(state.buf, true, { split = "right", win = neighbour, width = width })
  window.set_prose_options(win, {
    wrap = false,
    cursorline = true,
    winfixwidth = true,
    foldcolumn = "0",
    statusline = chunks.bar(keys.hints(bindings, width)),
  })
  api.nvim_buf_set_name(state.buf, "vantage://threads")
  vim.bo[state.buf].modifiable = false
  vim.bo[state.buf].filetype = "vantage_threads"
  -- A save or a reload may have moved lines.
  api.nvim_create_autocmd({ "BufWritePost", "FileChangedShellPost" }, {
    group = api.nvim_create_augroup("vantage.threads.sidebar", {}),
    callback = vim.schedule_wrap(M.refresh),
  })
  load(state, false)
  return true
end

return M
