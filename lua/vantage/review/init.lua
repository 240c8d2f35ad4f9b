-- Starts a code review, and opens the latest review as a list or as a tour.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local findings = require("vantage.review.findings")
local notify = require("vantage.ui.notify")
local requests = require("vantage.prompts.request")
local scope = require("vantage.editor.scope")

local M = {}

local USAGE = "Use :VantageReview [base [target] | [base] --staged | --commit ref | --pr [number]] "
  .. "[--path path] [--full] [--prove] [-- instructions]"

---@class vantage.ReviewOpts: vantage.CommandOpts
---@field base? string A git ref, `A..B` or `A...B`.
---@field target? string A git ref, `WORKTREE` or `STAGED`.
---@field pull_request? string|integer Empty means the pull request of the current branch.
---@field commit? string
---@field paths? string[] Absolute, or relative to the workspace.
---@field full? boolean
---@field prove? boolean
---@field prompt? string
---@field place? vantage.Place The workspace, if it is not that of the current file.

---@param text string
---@return table<string, any>? args Nil if the arguments are not valid.
---@return string? prompt
local function parse(text)
  local before, prompt = (" " .. text .. " "):match("^(.-)%s%-%-%s(.*)$")
  local words = vim.split(before or text, "%s+", { trimempty = true })
  local args = {} ---@type table<string, any>
  local refs = {}
  local staged = false
  ---Takes the next word, unless it is an option.
  ---@return string?
  local function value()
    return words[1] and not vim.startswith(words[1], "-") and table.remove(words, 1) or nil
  end
  while #words > 0 do
    local word = table.remove(words, 1)
    if word == "--staged" or word == "--cached" then
      staged = true
    elseif word == "--full" or word == "--prove" then
      args[word:sub(3)] = true
    elseif word == "--pr" then
      args.pull_request = value() or ""
    elseif word == "--commit" or word == "--path" then
      local given = value()
      if not given then
        return nil
      elseif word == "--commit" then
        args.commit = given
      else
        args.paths = args.paths or {}
        table.insert(args.paths, vim.fn.fnamemodify(given == "%" and vim.api.nvim_buf_get_name(0) or given, ":p"))
      end
    elseif vim.startswith(word, "-") then
      return nil
    else
      table.insert(refs, word)
    end
  end
  if #refs > (staged and 1 or 2) then
    return nil
  end
  args.base = refs[1]
  args.target = staged and "STAGED" or refs[2]
  return args, prompt
end

---@param count integer
---@param noun string
---@return string
local function counted(count, noun)
  return ("%s %s%s"):format(count == 0 and "No" or count, noun, count == 1 and "" or "s")
end

---@param review vantage.Review
---@param is_chosen? boolean The user chose this review, so a later one does not replace it.
local function show(review, is_chosen)
  -- A review of nothing is not kept, and the earlier findings stay.
  if review.id ~= "" then
    findings.show(review, is_chosen)
  end
  local rest = #review.left_out > 0 and (" %s left out."):format(counted(#review.left_out, "file")) or ""
  if #review.fixed > 0 then
    rest = (" %d fixed.%s"):format(#review.fixed, rest)
  end
  if not review.complete then
    notify.error(("The review is incomplete. %s.%s"):format(counted(#review.findings, "finding"), rest))
  elseif #review.reviewed == 0 and #review.findings == 0 then
    notify.info(("Nothing to review in %s.%s"):format(chunks.line(review.title), rest))
  else
    notify.info(("%s.%s"):format(counted(#review.findings, "finding"), rest))
  end
end

---@param opts vantage.ReviewOpts
function M.start(opts)
  local args, prompt = parse(opts.args or "")
  if not args then
    return requests.reject(opts, USAGE)
  end
  local request = requests.capture("review", { args = opts.prompt or prompt, callback = opts.callback })
  if not request then
    return
  end
  local pull_request = opts.pull_request and tostring(opts.pull_request)
  request.code = nil
  request.place = opts.place or request.place
  request.args = vim.tbl_extend("force", args, {
    base = opts.base,
    target = opts.target,
    pull_request = pull_request,
    commit = opts.commit,
    paths = opts.paths,
    full = opts.full,
    prove = opts.prove,
  })
  requests.start(request, {
    on_send = function()
      notify.info("Reviewing…")
    end,
    on_result = function(result)
      show(result.review)
    end,
  })
end

---Returns the workspace to ask about. In a tour or a list, it is the workspace of the review that is shown.
---@return vantage.Place
function M.place()
  local root = vim.bo.buftype ~= "" and findings.shown and findings.shown.root
  return root and { workspace = root, cwd = root } or scope.place()
end

---Gets the review that the user has chosen in this workspace, or else the latest.
---@param use fun(review: vantage.Review)
function M.with_current(use)
  local place = M.place()
  client.request({ method = "GET", path = findings.route(place.workspace), query = place }, function(problem, review)
    if problem then
      return notify.error(problem.detail)
    end
    use(review)
  end)
end

---Shows the latest review's findings. With `bang`, hides their diagnostics.
---@param opts vantage.Args
function M.list(opts)
  if opts.bang then
    return findings.hide()
  end
  findings.chosen = nil
  M.with_current(show)
end

---Picks among the reviews that are kept, or among those that have the given words.
---@param opts vantage.Args
function M.pick(opts)
  local query = vim.tbl_extend("error", M.place(), { q = opts.args or "" })
  client.request({ method = "GET", path = "/v1/reviews", query = query }, function(problem, list)
    if problem then
      return notify.error(problem.detail)
    elseif #list.items == 0 then
      return notify.info("No such reviews.")
    end
    ---@param review vantage.Review
    local function describe(review)
      local about = review.pull_request and review.pull_request.title or review.summary
      local day = (review.created_at or ""):sub(1, 10)
      return chunks.line(("%s  %s  %s  %s"):format(day, review.title, counted(#review.findings, "finding"), about))
    end
    vim.ui.select(list.items, { prompt = "Which review?", format_item = describe }, function(review)
      if review then
        show(review, true)
      end
    end)
  end)
end

---@param finding vantage.Finding
---@return vantage.Stop
local function stop(finding)
  local text = ("%s: %s\n%s"):format(finding.severity, findings.headline(finding), finding.description)
  return vim.tbl_extend("force", finding, { description = text, stale = false })
end

function M.tour()
  M.with_current(function(review)
    findings.update(review)
    if #review.findings == 0 then
      return notify.info("The review has no findings.")
    end
    local tour = { root = review.root, repository = review.repository, comparison = review.comparison }
    tour.stops = vim.tbl_map(stop, review.findings)
    require("vantage.ui.idle").run(function()
      require("vantage.explain.tour").open(tour)
    end)
  end)
end

return M
