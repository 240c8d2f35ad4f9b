-- Lets the user review the changes since a baseline: shows them as hunks, explains a hunk, and collects comments.
local buffers = require("vantage.editor.buffers")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

---Sets the baseline to what is on disk now. With `bang`, erases it.
---@param opts vantage.Args
function M.set(opts)
  local erase = opts.bang
  local request = { method = erase and "DELETE" or "POST", path = "/v1/baseline", query = scope.place() }
  client.request_once(request, function(problem)
    if problem then
      return notify.error(problem.detail)
    end
    notify.info(erase and "Erased the baseline." or "Baseline set. :VantageReviewChanges shows what changes from now.")
  end)
end

---@param workspace string
function M.on_monitor(workspace)
  -- A custom source may watch anything and needs no daemon, so it sets no baseline.
  if config.baseline.on_monitor and not config.monitor.source then
    client.request_once(
      { method = "POST", path = "/v1/baseline", query = { workspace = workspace, keep = "true" } },
      notify.if_problem
    )
  end
end

---Turns all changes since the baseline into pending hunks, and lists them in quickfix.
function M.review_changes()
  client.request_once({ method = "POST", path = "/v1/baseline/rounds", query = scope.place() }, function(problem, round)
    if problem then
      return notify.error(problem.detail)
    end
    -- Hunks are drawn on the buffer's text, so buffers must match the disk first.
    vim.cmd.checktime()
    require("vantage.changes.quickfix").fill({})
    local omissions = vim.tbl_map(function(it)
      return require("vantage.ui.chunks").line(it.file .. ": " .. it.reason)
    end, round.left_out)
    require("vantage.prompts.request").report(#round.files, "newly changed file", omissions)
  end)
end

---Calls `use` with the hunk at the cursor and its lines. With no hunk there, `use` gets nil and the cursor's line.
---@param use fun(hunk: vantage.Hunk?, first: integer, last: integer)
local function with_hunk(use)
  local buf = api.nvim_get_current_buf()
  local line = vim.fn.line(".")
  require("vantage.changes.pending").with_hunks(buf, function(hunks)
    if api.nvim_get_current_buf() ~= buf then
      return
    end
    for _, hunk in ipairs(hunks) do
      local first = math.min(hunk.line, api.nvim_buf_line_count(buf))
      local last = first + math.max(hunk.count - 1, 0)
      if first <= line and line <= last then
        return use(hunk, first, last)
      end
    end
    use(nil, line, line)
  end)
end

---@param hunk vantage.Hunk
---@return string
local function kind_of(hunk)
  if #hunk.old == 0 then
    return "addition"
  end
  return hunk.count == 0 and "removal" or "change"
end

---@param opts vantage.CommandOpts
function M.explain(opts)
  local requests = require("vantage.prompts.request")
  with_hunk(function(hunk, first, last)
    if not hunk then
      return requests.reject(opts, "There is no hunk here. :VantageExplain explains any line.")
    end
    local request = requests.capture("question", { line1 = first, line2 = last, callback = opts.callback })
    if request then
      local label = hunk.count == 0 and "the lines that were removed there" or "what those lines replaced"
      request.attached = #hunk.old > 0 and { type = "text", label = label, text = table.concat(hunk.old, "\n") } or nil
      request.prompt = ("Explain this %s: what it does, and what could go wrong."):format(kind_of(hunk))
      require("vantage.explain.question").answer(request)
    end
  end)
end

---Stages a comment for a model. With `bang`, starts a comment for the pull request instead.
---@param opts vantage.Args
function M.comment(opts)
  if opts.bang then
    return require("vantage.threads.start").comment(opts)
  end
  local path = vim.b.vantage_copy_of or buffers.real(0)
  local version = vim.b.vantage_version
  local given = vim.trim(opts.args or "")
  local source, from, to = scope.lines(opts)
  if not path then
    return notify.error("This buffer has no file to comment on." .. (given ~= "" and " Not staged: " .. given or ""))
  end
  ---@param hunk vantage.Hunk?
  ---@param first integer
  ---@param last integer
  local function collect(hunk, first, last)
    local reference = require("vantage.editor.reference").format({ path = path, start_line = first, end_line = last })
    local place = reference .. (hunk and hunk.count == 0 and ", where lines were removed" or "")
    if version then
      place = ("%s, as the file is at %s (commit %s)"):format(place, version.label, version.commit)
    end
    ---@param text string
    local function stage(text)
      require("vantage.composition").append_comment(place .. ": " .. text)
    end
    if given ~= "" then
      return stage(given)
    end
    require("vantage.prompts.float").open({ kind = "comment", title = "Comment · " .. reference, on_submit = stage })
  end
  if source == "cursor" and not vim.b.vantage_copy_of then
    return with_hunk(collect)
  elseif scope.visual_range() then
    vim.cmd.normal({ vim.keycode("<Esc>"), bang = true })
  end
  collect(nil, from, to)
end

return M
