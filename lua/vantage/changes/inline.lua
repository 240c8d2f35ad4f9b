-- `:VantageEdit` and `:Vantage!`: runs that are aimed at the buffer. The daemon makes the edit.
local Ghost = require("vantage.changes.ghost")
local buffers = require("vantage.editor.buffers")
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local requests = require("vantage.review.request")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

local MAX_SUMMARY = 200
local CHANGING = { edit = true, write = true, rename_file = true, remove_file = true }

---@alias vantage.EditResult { markdown: string?, path: string?, applied: integer?, skipped: string[]? }

---@param path string
local function discard(path)
  local request = { method = "POST", path = "/v1/changes", body = { path = path, action = "discard" } }
  client.request_passively(request, notify.if_problem)
end

---@param command string
---@param opts vantage.CommandOpts
---@return vantage.ReviewRequest?
local function capture(command, opts)
  local request = requests.capture(command, opts)
  local code = request and request.code
  if not request or not code then
    return nil
  end
  request.buf = code.path and buffers.find(code.path) or request.buf
  if not vim.bo[request.buf].modifiable then
    return requests.reject(opts, "This buffer is not 'modifiable'.")
  end
  code.path = buffers.file(request.buf) or buffers.stand_in(request.buf, scope.root(), discard)
  if request.source == "cursor" then
    local win = api.nvim_get_current_buf() == request.buf and 0 or vim.fn.bufwinid(request.buf)
    code.cursor = api.nvim_win_get_cursor(win)[2]
  end
  return request
end

---@param result vantage.EditResult
---@param made string[] The titles of the agent's calls that changed a file. A model's own word is no proof of one.
---@return string
local function summary(result, made)
  local skipped = result.skipped
  if not skipped then
    local deeds = #made == 0 and "No edit was made" or chunks.line(table.concat(made, ", "), MAX_SUMMARY)
    return vim.trim(deeds .. ". " .. chunks.line((result.markdown or ""):sub(1, 1000), MAX_SUMMARY))
  elseif result.applied == 0 and #skipped == 0 then
    return "The model saw nothing to change."
  end
  local counts = ("Applied %d edit%s"):format(result.applied, result.applied == 1 and "" or "s")
  return #skipped == 0 and counts .. "." or ("%s, skipped %d. %s"):format(counts, #skipped, table.concat(skipped, " "))
end

---@param request vantage.ReviewRequest
---@param title string
---@param on_result fun(result: vantage.EditResult, made: string[])
local function start(request, title, on_result)
  local ghost ---@type vantage.Ghost?
  local code = request.code --[[@as vantage.Context]]
  local is_edit = request.command == "edit"
  local made = {} ---@type string[]
  local function close()
    if ghost then
      ghost:close()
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
        ghost = Ghost.open(request.buf, code.range["end"], request.command == "insert" and code.cursor or nil)
      end
    end,
    on_event = function(event)
      local entry = event.entry
      if entry and entry.status == "ok" and CHANGING[entry.name] and not vim.list_contains(made, entry.title) then
        table.insert(made, entry.title)
      end
      if event.type == "run.finished" then
        close()
      elseif ghost then
        ghost:apply(event, not is_edit)
      end
    end,
    on_result = function(result)
      on_result(result, made)
    end,
    on_failure = function(problem)
      close()
      notify.error(problem.detail)
    end,
  })
end

---@param opts vantage.CommandOpts
function M.edit(opts)
  local request = capture("edit", opts)
  if request then
    start(request, "Edit", function(result, made)
      if not opts.callback then
        notify.info(summary(result, made))
      end
    end)
  end
end

---Where Normal mode's `a` would put text on a line's last character, and where `i` would elsewhere.
---@param buf integer
---@param code vantage.Context
---@return integer
local function insertion_column(buf, code)
  local line = api.nvim_buf_get_lines(buf, code.range.start - 1, code.range.start, true)[1]
  local on_last = vim.fn.strcharlen(line:sub(code.cursor + 1)) <= 1
  return on_last and not api.nvim_get_mode().mode:match("^[iR]") and #line or code.cursor --[[@as integer]]
end

---Inserts at the cursor, or rewrites the range or the selection.
---@param opts vantage.CommandOpts
function M.run(opts)
  local request = capture(scope.lines(opts) == "cursor" and "insert" or "rewrite", opts)
  if request and request.command == "insert" then
    request.code.cursor = insertion_column(request.buf, request.code)
    start(request, "Insert", function() end)
  elseif request then
    start(request, "Rewrite", function()
      if config.ui.diff.rewrite == "side_by_side" and api.nvim_buf_is_loaded(request.buf) then
        require("vantage.changes.split").show(request.buf)
      end
    end)
  end
end

return M
