-- `:VantageAnnotate`: asks the model for notes on lines of code.
local config = require("vantage.config")
local notes = require("vantage.explain.notes")
local notify = require("vantage.ui.notify")
local requests = require("vantage.prompts.request")

local api = vim.api
local M = {}

---@type table<string, fun(): integer, integer>
local SCOPES = {
  line = function()
    return vim.fn.line("."), vim.fn.line(".")
  end,
  visible = function()
    return vim.fn.line("w0"), vim.fn.line("w$")
  end,
  buffer = function()
    return 1, vim.fn.line("$")
  end,
}

---Keeps the annotations of a buffer that has no file. The daemon has no path to store them under.
---@param buf integer
---@param added vantage.Note[]
local function keep_here(buf, added)
  local taken = {}
  for _, note in ipairs(added) do
    taken[note.line] = true
  end
  notes.drop(buf, function(note)
    return taken[note.line] and vim.list_contains(notes.pinned(buf, "annotate"), note)
  end)
  notes.pin(buf, "annotate", vim.list_extend(vim.deepcopy(added), notes.pinned(buf, "annotate")))
end

---@param opts vantage.CommandOpts
function M.annotate(opts)
  local given = vim.tbl_extend("force", opts, { args = "" })
  local scope
  local max
  for _, argument in ipairs(opts.fargs or vim.split(opts.args or "", "%s+", { trimempty = true })) do
    local word = tostring(argument)
    if SCOPES[word] and not scope then
      scope = word
    elseif word:match("^0*[1-9]%d?%d?%d?$") and not max then
      max = tonumber(word)
    elseif vim.startswith(word, "runtime=") then
      given.args = word
    else
      local usage = "[runtime=agent|completion] [line|visible|buffer] [a number from 1 to 9999]"
      return requests.reject(opts, ("Annotate cannot use `%s`. It takes %s."):format(word, usage))
    end
  end
  if scope and opts.line1 and opts.range ~= 0 then
    return requests.reject(opts, ("Give Annotate a range or `%s`, not both."):format(scope))
  elseif scope then
    given.range, given.line1, given.line2 = 2, SCOPES[scope]()
  end
  local request = requests.capture("annotate", given)
  if not request then
    return
  end
  local is_file = notes.real_path(request.buf) ~= nil
  request.args = { max = max, scope = scope == "buffer" and scope or nil, transient = not is_file }

  notify.info(("Annotating %s…"):format(request.label))
  requests.start(request, {
    on_result = function(result)
      if is_file then
        notes.follow()
      elseif api.nvim_buf_is_loaded(request.buf) then
        keep_here(request.buf, result.annotations)
      end
      requests.report(#result.annotations, "annotation", result.skipped)
    end,
  })
  vim.defer_fn(function()
    if request.status == "running" then
      notify.info(("Still waiting for the annotations of %s. :VantageCancel stops it."):format(request.label))
    end
  end, config.commands.annotate.waiting_message_ms)
end

return M
