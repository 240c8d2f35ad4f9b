-- `:VantageTodos`: shows the todos as a checklist that the user edits like any text.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local MARKS = { pending = " ", active = ">", done = "x", skipped = "-" }
local STATUSES = { [">"] = "active", x = "done", ["-"] = "skipped" }
local NEXT = { pending = "done", active = "done", done = "skipped", skipped = "pending" }

---By session. A checklist is kept for as long as it has unsaved edits.
local panes = {} ---@type table<string, vantage.ProgressView?>

---@param todo vantage.Todo
---@return string
local function line_of(todo)
  return ("- [%s] %s"):format(MARKS[todo.status], chunks.line(todo.text))
end

---@param line string
---@return vantage.Todo?
local function todo_of(line)
  local rest = line:gsub("^%s*[-*]%s+", "")
  local mark, text = rest:match("^%[(.?)%](.*)")
  text = vim.trim(text or rest)
  return text ~= "" and { text = text, status = STATUSES[(mark or ""):lower()] or "pending" } or nil
end

---@param progress vantage.Progress
---@param session string
---@return vantage.ProgressView
local function make(progress, session)
  local kept = panes[session]
  if kept and api.nvim_buf_is_loaded(kept.buf) then
    return kept
  end
  local buf = window.scratch("hide")
  local shown = progress.todos
  api.nvim_buf_set_name(buf, ("vantage://%d/todos"):format(buf))
  vim.bo[buf].buftype = "acwrite"

  local function release()
    if api.nvim_buf_is_valid(buf) and not vim.bo[buf].modified and #vim.fn.win_findbuf(buf) == 0 then
      panes[session] = nil
      api.nvim_buf_delete(buf, { force = true })
    end
  end
  ---@param force boolean
  local function save(force)
    local items = vim.iter(api.nvim_buf_get_lines(buf, 0, -1, false)):map(todo_of):totable()
    local body = { items = items, was = not force and shown or nil }
    local was = shown
    shown, vim.bo[buf].modified = items, false
    client.request_once(
      { method = "POST", path = "/v1/sessions/" .. session .. "/todos", body = body },
      function(problem)
        if problem and api.nvim_buf_is_valid(buf) then
          api.nvim_buf_set_lines(buf, 0, -1, false, vim.tbl_map(line_of, items))
          shown = was
          notify.error(problem.detail .. " :VantageTodos has your version: `:w!` saves it, and `:e!` drops it.")
        end
        release()
      end
    )
  end
  local function fill()
    local lines = vim.tbl_map(line_of, progress.todos)
    if not vim.bo[buf].modified then
      if table.concat(lines, "\n") ~= table.concat(api.nvim_buf_get_lines(buf, 0, -1, false), "\n") then
        api.nvim_buf_set_lines(buf, 0, -1, false, lines)
      end
      shown, vim.bo[buf].modified = progress.todos, false
    end
  end
  local function advance()
    local todo = todo_of(api.nvim_get_current_line())
    if todo then
      api.nvim_set_current_line(line_of({ text = todo.text, status = NEXT[todo.status] }))
      save(false)
    end
  end
  local handlers = {
    BufWriteCmd = function()
      save(vim.v.cmdbang == 1)
    end,
    BufReadCmd = function()
      vim.bo[buf].modified = false
      fill()
    end,
    BufWinLeave = function()
      if vim.bo[buf].modified then
        save(false)
      else
        vim.schedule(release)
      end
    end,
  }
  for event, callback in pairs(handlers) do
    api.nvim_create_autocmd(event, { buffer = buf, callback = callback })
  end
  local bindings = { { keys = "<CR>", label = "done, skip, open", action = advance } }
  local pane = { buf = buf, fill = fill, bindings = bindings } ---@type vantage.ProgressView
  panes[session] = pane
  return pane
end

---@param opts vantage.Args `args` is "open" or "close". Anything else toggles the float.
function M.show(opts)
  require("vantage.chat.work.float").show("Todos", opts.args, make)
end

return M
