-- The commands that act on the note nearest the cursor.
local client = require("vantage.daemon.client")
local notes = require("vantage.explain.notes")
local notify = require("vantage.ui.notify")
local requests = require("vantage.prompts.request")

local api = vim.api
local M = {}

---@param action fun(note: vantage.Note)
local function with_note(action)
  local cursor = vim.fn.line(".")
  local nearest = {}
  local least = math.huge
  for _, note in ipairs(notes.of(api.nvim_get_current_buf())) do
    local distance = math.abs(note.line - cursor)
    if note.line >= vim.fn.line("w0") and note.line <= vim.fn.line("w$") and distance <= least then
      nearest = vim.list_extend(distance == least and nearest or {}, { note })
      least = distance
    end
  end
  if #nearest == 0 then
    return notify.error("There is no annotation in this window.")
  elseif #nearest == 1 then
    return action(nearest[1])
  end
  local opts = { prompt = "Which annotation?" }
  ---@param note vantage.Note
  ---@return string
  function opts.format_item(note)
    return require("vantage.ui.chunks").line(note.line .. ": " .. note.text, 100)
  end
  vim.ui.select(nearest, opts, function(note)
    if note then
      action(note)
    end
  end)
end

---@param command string
---@param opts vantage.CommandOpts
---@param note vantage.Note
---@return vantage.CommandRequest?
local function about(command, opts, note)
  local lines = { range = 1, line1 = note.line, line2 = note.line }
  local request = requests.capture(command, vim.tbl_extend("force", opts, lines))
  if request then
    local label = note.stale and "a note on code that has since changed" or "the note on that line"
    request.attached = { type = "text", label = label, text = note.anchor .. "\n\n" .. note.text }
  end
  return request
end

---@param opts vantage.CommandOpts
function M.ask(opts)
  with_note(function(note)
    local request = about("question", opts, note)
    if request then
      require("vantage.explain.question").answer(request, "Follow-up")
    end
  end)
end

---@param opts vantage.CommandOpts
function M.fix(opts)
  with_note(function(note)
    local request = about("edit", opts, note)
    if request then
      request.prompt = vim.trim("Fix what the note points out. " .. request.prompt)
      request.runtime = request.runtime or "agent"
      notify.info(("Fixing %s…"):format(request.label))
      requests.start(request, {
        on_result = function(result)
          notify.info(require("vantage.ui.chunks").line(result.markdown or "Done.", vim.v.echospace - 10))
        end,
      })
    end
  end)
end

---@param buf integer
---@param id integer? Nil removes all annotations of the file.
local function remove_stored(buf, id)
  local body = { path = notes.real_path(buf), id = id }
  if body.path then
    client.request({ method = "POST", path = "/v1/annotations/dismiss", body = body }, notify.if_problem)
  end
end

function M.dismiss()
  local buf = api.nvim_get_current_buf()
  with_note(function(note)
    if note.id then
      return remove_stored(buf, note.id)
    end
    notes.drop(buf, function(other)
      return other == note
    end)
  end)
end

---Removes the current buffer's notes, and ends the walkthrough in all buffers.
function M.clear()
  local buf = api.nvim_get_current_buf()
  require("vantage.explain.walkthrough").clear()
  notes.drop(buf, function()
    return true
  end)
  remove_stored(buf)
end

return M
