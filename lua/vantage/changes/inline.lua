-- Starts the runs of `:VantageEdit` and `:Vantage!`, and shows their progress. The daemon makes the edit.
local Ghost = require("vantage.changes.ghost")
local buffers = require("vantage.editor.buffers")
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local requests = require("vantage.prompts.request")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

local MAX_SUMMARY = 200
local EDITING_TOOLS = { edit = true, apply_patch = true, write = true, rename_file = true, remove_file = true }

---@alias vantage.EditResult { markdown: string?, path: string?, applied: integer?, skipped: string[]?, inserted: [integer, integer][]? }

---How an action wants its run to be shown.
---@class vantage.InlineDisplay
---@field line? integer The line where the text will go.
---@field side? "above"|"below" Which side of `line` the text goes on.
---@field message? string[]
---@field diff? vantage.SplitView
---@field on_result? fun(result: vantage.EditResult)
---@field on_close? fun()

---@param path string
local function discard(path)
  local request = { method = "POST", path = "/v1/changes", body = { path = path, action = "discard" } }
  client.request_passively(request, notify.if_problem)
end

---@param command string
---@param opts vantage.CommandOpts
---@return vantage.CommandRequest?
function M.capture(command, opts)
  local request = requests.capture(command, opts)
  local code = request and request.code
  if not request or not code then
    return nil
  end
  request.buf = code.path and buffers.find(code.path) or request.buf
  if not vim.bo[request.buf].modifiable then
    return requests.reject(opts, "This buffer is not 'modifiable'.")
  end
  code.path = buffers.file(request.buf) or buffers.placeholder_path(request.buf, scope.root(), discard)
  if request.source == "cursor" then
    local win = api.nvim_get_current_buf() == request.buf and 0 or vim.fn.bufwinid(request.buf)
    code.cursor = api.nvim_win_get_cursor(win)[2]
  end
  return request
end

---@param result vantage.EditResult
---@param edits string[] The titles of the tool calls that changed a file. The model's own claim of an edit is not
---trusted.
---@return string
local function summary(result, edits)
  local skipped = result.skipped
  if not skipped then
    local edit_titles = #edits == 0 and "No edit was made" or chunks.line(table.concat(edits, ", "), MAX_SUMMARY)
    return vim.trim(edit_titles .. ". " .. chunks.line((result.markdown or ""):sub(1, 1000), MAX_SUMMARY))
  elseif result.applied == 0 and #skipped == 0 then
    return "The model saw nothing to change."
  end
  local counts = ("Applied %d edit%s"):format(result.applied, result.applied == 1 and "" or "s")
  return #skipped == 0 and counts .. "." or ("%s, skipped %d. %s"):format(counts, #skipped, table.concat(skipped, " "))
end

---@param request vantage.CommandRequest
---@param title string
---@param on_result fun(result: vantage.EditResult, made: string[])
---@param display vantage.InlineDisplay
local function start(request, title, on_result, display)
  local ghost ---@type vantage.Ghost?
  local code = request.code --[[@as vantage.Context]]
  local is_edit = request.command == "edit"
  local edits = {} ---@type string[]
  local has_answered = false
  local function close()
    if ghost then
      ghost:close()
    end
    if display.on_close then
      display.on_close()
    end
  end
  local callback = request.callback
  request.callback = callback and function(...)
    close()
    callback(...)
  end
  requests.start(request, {
    title = title,
    runtime_toggle = is_edit,
    on_send = function()
      if api.nvim_buf_is_loaded(request.buf) then
        local column = request.command == "insert" and not display.side and code.cursor or nil
        ghost = Ghost.open(request.buf, display.line or code.range["end"], column, display)
      end
    end,
    on_event = function(event)
      local entry = event.entry
      has_answered = has_answered or entry ~= nil and entry.kind == "assistant"
      if entry and entry.status == "ok" and EDITING_TOOLS[entry.name] and not vim.list_contains(edits, entry.title) then
        table.insert(edits, entry.title)
      elseif entry and entry.level == "info" and not has_answered and not is_edit then
        -- A notice before the answer is about the run itself, for example that an action is not trusted.
        notify.info(entry.text)
      end
      if event.type == "run.finished" then
        close()
      elseif ghost then
        ghost:apply(event, not is_edit)
      end
    end,
    on_result = function(result)
      on_result(result, edits)
    end,
    on_failure = function(problem)
      close()
      notify.error(problem.detail)
    end,
  })
end

---@param opts vantage.CommandOpts
function M.edit(opts)
  local request = M.capture("edit", opts)
  if request then
    start(request, "Edit", function(result, edits)
      if not opts.callback then
        notify.info(summary(result, edits))
      end
    end, {})
  end
end

---Returns the column to insert at: after the cursor on a line's last character (as `a`), and before it elsewhere (as
---`i`).
---@param buf integer
---@param row integer From 1.
---@param column integer The cursor's column.
---@return integer
function M.insertion_column(buf, row, column)
  local line = api.nvim_buf_get_lines(buf, row - 1, row, true)[1]
  local on_last = vim.fn.strcharlen(line:sub(column + 1)) <= 1
  return on_last and not api.nvim_get_mode().mode:match("^[iR]") and #line or column
end

---@param request vantage.CommandRequest? An `insert` or `rewrite` request. Nil if the request was rejected.
---@param display vantage.InlineDisplay
function M.write(request, display)
  if request and request.command == "insert" then
    start(request, "Insert", display.on_result or function() end, display)
  elseif request then
    start(request, "Rewrite", function()
      if (display.diff or config.ui.diff.rewrite == "side_by_side") and api.nvim_buf_is_loaded(request.buf) then
        require("vantage.changes.split").show(request.buf, display.diff)
      end
    end, display)
  end
end

return M
