-- Starts a code review, and opens the latest review as a list or as a tour.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local findings = require("vantage.review.findings")
local notify = require("vantage.ui.notify")
local requests = require("vantage.prompts.request")
local scope = require("vantage.editor.scope")

local M = {}

local USAGE = "Use :VantageReview [base [target] | [base] --staged | --pr [number]] [-- instructions]"

---@class vantage.ReviewOpts: vantage.CommandOpts
---@field base? string A git ref, `A..B` or `A...B`.
---@field target? string A git ref, `WORKTREE` or `STAGED`.
---@field pull_request? string|integer Empty means the pull request of the current branch.
---@field prompt? string

---@param text string
---@return table<string, string>? args Nil if the arguments are not valid.
---@return string? prompt
local function parse(text)
  local before, prompt = (" " .. text .. " "):match("^(.-)%s%-%-%s(.*)$")
  local words = vim.split(before or text, "%s+", { trimempty = true })
  local refs = {}
  local staged = false
  if words[1] == "--pr" then
    return #words <= 2 and { pull_request = words[2] or "" } or nil, prompt
  end
  for _, word in ipairs(words) do
    if word == "--staged" or word == "--cached" then
      staged = true
    elseif vim.startswith(word, "-") then
      return nil
    else
      table.insert(refs, word)
    end
  end
  if #refs > (staged and 1 or 2) then
    return nil
  end
  return { base = refs[1], target = staged and "STAGED" or refs[2] }, prompt
end

---@param count integer
---@param noun string
---@return string
local function counted(count, noun)
  return ("%s %s%s"):format(count == 0 and "No" or count, noun, count == 1 and "" or "s")
end

---@param review vantage.Review
local function show(review)
  findings.show(review)
  local left_out = #review.left_out > 0 and (" %s left out."):format(counted(#review.left_out, "file")) or ""
  if not review.complete then
    notify.error(("The review is incomplete. %s.%s"):format(counted(#review.findings, "finding"), left_out))
  elseif #review.reviewed == 0 then
    notify.info(("Nothing to review in %s.%s"):format(chunks.line(review.title), left_out))
  else
    notify.info(("%s.%s"):format(counted(#review.findings, "finding"), left_out))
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
  request.args = vim.tbl_extend("force", args, { base = opts.base, target = opts.target, pull_request = pull_request })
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

---@param use fun(review: vantage.Review)
function M.with_latest(use)
  client.request({ method = "GET", path = "/v1/review", query = M.place() }, function(problem, review)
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
  M.with_latest(show)
end

---@param finding vantage.Finding
---@return vantage.Stop
local function stop(finding)
  local text = ("%s: %s\n%s"):format(finding.severity, findings.headline(finding), finding.description)
  return vim.tbl_extend("force", finding, { description = text, stale = false })
end

function M.tour()
  M.with_latest(function(review)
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
