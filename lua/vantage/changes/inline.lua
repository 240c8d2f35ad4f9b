-- `:VantageEdit` and `:Vantage!`: runs that are aimed at the buffer. The daemon makes the edit.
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
local CHANGING = { edit = true, write = true, rename_file = true, remove_file = true }

---@alias vantage.EditResult { markdown: string?, path: string?, applied: integer?, skipped: string[]?, inserted: [integer, integer][]? }

---How an action shows its run.
---@class vantage.InlineLook
---@field line? integer Where the text is to go.
---@field side? "above"|"below" Of that line.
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
---@return vantage.ReviewRequest?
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
---@param look vantage.InlineLook
local function start(request, title, on_result, look)
  local ghost ---@type vantage.Ghost?
  local code = request.code --[[@as vantage.Context]]
  local is_edit = request.command == "edit"
  local made = {} ---@type string[]
  local has_answered = false
  local function close()
    if ghost then
      ghost:close()
    end
    if look.on_close then
      look.on_close()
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
        local column = request.command == "insert" and not look.side and code.cursor or nil
        ghost = Ghost.open(request.buf, look.line or code.range["end"], column, look)
      end
    end,
    on_event = function(event)
      local entry = event.entry
      has_answered = has_answered or entry ~= nil and entry.kind == "assistant"
      if entry and entry.status == "ok" and CHANGING[entry.name] and not vim.list_contains(made, entry.title) then
        table.insert(made, entry.title)
      elseif entry and entry.level == "info" and not has_answered and not is_edit then
        -- What comes before the answer is about the run, such as an action that is not trusted.
        notify.info(entry.text)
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
  local request = M.capture("edit", opts)
  if request then
    start(request, "Edit", function(result, made)
      if not opts.callback then
        notify.info(summary(result, made))
      end
    end, {})
  end
end

---Where Normal mode's `a` would put text on a line's last character, and where `i` would elsewhere.
---@param buf integer
---@param row integer From 1.
---@param column integer The cursor's.
---@return integer
function M.insertion_column(buf, row, column)
  local line = api.nvim_buf_get_lines(buf, row - 1, row, true)[1]
  local on_last = vim.fn.strcharlen(line:sub(column + 1)) <= 1
  return on_last and not api.nvim_get_mode().mode:match("^[iR]") and #line or column
end

---@param request vantage.ReviewRequest? Of `insert` or `rewrite`, unless it was rejected.
---@param look vantage.InlineLook
function M.write(request, look)
  if request and request.command == "insert" then
    start(request, "Insert", look.on_result or function() end, look)
  elseif request then
    start(request, "Rewrite", function()
      if (look.diff or config.ui.diff.rewrite == "side_by_side") and api.nvim_buf_is_loaded(request.buf) then
        require("vantage.changes.split").show(request.buf, look.diff)
      end
    end, look)
  end
end

return M
