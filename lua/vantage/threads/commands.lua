-- The commands that act on the thread at the cursor: in a file, in the thread window or in the sidebar.
local actions = require("vantage.threads.actions")
local chunks = require("vantage.ui.chunks")
local notify = require("vantage.ui.notify")
local render = require("vantage.threads.render")
local scope = require("vantage.editor.scope")
local sidebar = require("vantage.threads.sidebar")
local signs = require("vantage.threads.signs")
local thread_window = require("vantage.threads.window")
local threads = require("vantage.threads.client")

local api = vim.api
local M = {}

---@class (partial) vantage.CommandOpts
---@field thread_id? string|integer The thread to act on, in place of the one at the cursor.

---@param thread vantage.Thread
---@return boolean
local function is_open(thread)
  return thread.group ~= "closed"
end

---@param list vantage.Thread[]
---@param use fun(thread: vantage.Thread)
local function pick(list, use)
  ---@param thread vantage.Thread
  local function format(thread)
    return chunks.line(render.headline(thread) .. " · " .. thread.title)
  end
  vim.ui.select(list, { prompt = "Which thread?", format_item = format }, function(thread)
    if thread then
      use(thread)
    end
  end)
end

---Calls `use` with the threads on the cursor's line. Closed threads count only if the line has no open one.
---@param use fun(list: vantage.Thread[])
local function with_threads_at_cursor(use)
  local shown = thread_window.at_cursor() or sidebar.at_cursor()
  if shown then
    return use({ shown })
  end
  local line = vim.fn.line(".")
  local count = vim.fn.line("$")
  signs.list(api.nvim_get_current_buf(), function(list)
    local here = vim.tbl_filter(function(thread)
      return math.min(thread.line or 1, count) <= line and line <= (thread.end_line or 1)
    end, list)
    local open = vim.tbl_filter(is_open, here)
    if #here == 0 then
      return notify.error("There is no thread on this line. :VantageSidebar lists them.")
    end
    use(#open > 0 and open or here)
  end)
end

---@param id string|integer|nil Nil or blank means the thread at the cursor.
---@param use fun(thread: vantage.Thread)
local function with_thread(id, use)
  if id and id ~= "" then
    return threads.find(scope.place(), (tostring(id):gsub("^#", "")), use)
  end
  with_threads_at_cursor(function(list)
    if #list == 1 then
      return use(list[1])
    end
    pick(list, use)
  end)
end

---@param opts vantage.Args
function M.reply(opts)
  with_thread(opts.thread_id, function(thread)
    actions.reply(thread, opts.args, opts.bang)
  end)
end

---@param opts vantage.Args
function M.request(opts)
  with_thread(opts.thread_id or opts.args, actions.request)
end

---@param opts vantage.Args
function M.resolve(opts)
  with_thread(opts.thread_id or opts.args, actions.resolve)
end

---@param opts vantage.Args
function M.dismiss(opts)
  with_thread(opts.thread_id or opts.args, actions.dismiss)
end

---@param opts vantage.Args
function M.open(opts)
  with_thread(opts.thread_id or opts.args, function(thread)
    thread_window.open(thread, true)
  end)
end

function M.peek()
  with_threads_at_cursor(function(list)
    local rows = render.rows(list[1])
    for index = 2, #list do
      vim.list_extend(rows, { { "" }, { render.headline(list[index]), render.highlight(list[index]) } })
      vim.list_extend(rows, render.rows(list[index]))
    end
    require("vantage.threads.peek").open(render.headline(list[1]), rows)
  end)
end

---Moves to the nearest open thread in a direction, and wraps around at the end of the buffer.
---@param direction 1|-1
local function step(direction)
  local buf = api.nvim_get_current_buf()
  signs.list(buf, function(list)
    if api.nvim_get_current_buf() ~= buf then
      return
    end
    local count = vim.fn.line("$")
    local cursor = vim.fn.line(".")
    local nearest
    for _, thread in ipairs(vim.tbl_filter(is_open, list)) do
      local distance = (direction * (math.min(thread.line or 1, count) - cursor) - 1) % count + 1
      nearest = math.min(nearest or distance, distance)
    end
    if not nearest then
      return notify.info("This buffer has no open thread.")
    end
    vim.cmd.normal({ ("%dG^zv"):format((cursor + direction * nearest - 1) % count + 1), bang = true })
  end)
end

function M.next()
  step(1)
end

function M.previous()
  step(-1)
end

function M.pick()
  threads.list(scope.place(), function(list)
    local open = vim.tbl_filter(is_open, list)
    if #open == 0 then
      return notify.info("This workspace has no open thread.")
    end
    table.sort(open, function(one, other)
      if one.group ~= other.group then
        return render.RANK[one.group] < render.RANK[other.group]
      end
      return tonumber(one.id) < tonumber(other.id)
    end)
    pick(open, function(thread)
      if thread.path then
        actions.go_to_code(thread)
      end
      thread_window.open(thread, true)
    end)
  end)
end

---With `bang`, the round goes to the conversation of the current chat.
---@param opts vantage.Args
function M.send_round(opts)
  local session = opts.bang and require("vantage.chat").session() or nil
  if opts.bang and not session then
    return notify.error("The chat has no conversation yet. Without !, the round starts one.")
  end
  local path = signs.file(0)
  local place = path and threads.place_of(path) or scope.place()
  require("vantage.threads.round").send(vim.tbl_extend("error", place, { session = session }))
end

function M.clear_closed()
  local request = { method = "DELETE", path = "/v1/threads", query = scope.place() }
  require("vantage.daemon.client").request_once(request, function(problem, deleted)
    if problem then
      return notify.error(problem.detail)
    end
    notify.info(("Deleted %d closed thread%s."):format(deleted.count, deleted.count == 1 and "" or "s"))
  end)
end

return M
