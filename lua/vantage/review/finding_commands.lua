-- The commands that act on the finding at the cursor: in its file, in the quickfix window or in the tour.
local buffers = require("vantage.editor.buffers")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local findings = require("vantage.review.findings")
local notify = require("vantage.ui.notify")
local review = require("vantage.review")

local M = {}

---Returns a test for "this finding is at the cursor". The position is saved now, since the cursor may move.
---@return fun(finding: vantage.Finding, root: string): boolean
local function at_cursor()
  local line = vim.fn.line(".")
  local text = vim.trim(vim.fn.getline("."))
  local path = buffers.real(0)
  local copy_of = vim.b.vantage_copy_of
  local data = vim.fn.win_gettype() == "quickfix" and vim.tbl_get(vim.fn.getqflist(), line, "user_data")
  return function(finding, root)
    local file = vim.fs.joinpath(root, finding.file)
    if type(data) == "table" then
      return data.vantage_finding == finding.id
    elseif copy_of then
      return file == copy_of and finding.anchor == text and (finding.line == line or finding.current_line == line)
    end
    return file == path and finding.current_line == line
  end
end

---@param action "fix"|"dismiss"
---@param on_done fun(body: any, finding: vantage.Finding)
local function act(action, on_done)
  local is_meant = at_cursor()
  review.with_current(function(latest)
    ---@param finding vantage.Finding?
    local function send(finding)
      if finding then
        local path = ("/v1/review/findings/%s/%s"):format(finding.id, action)
        client.request_once(
          { method = "POST", path = path, query = { workspace = latest.root }, body = { setup = config.setup } },
          function(problem, body)
            if problem then
              return notify.error(problem.detail)
            end
            on_done(body, finding)
          end
        )
      end
    end
    local meant = vim.tbl_filter(function(finding)
      return is_meant(finding, latest.root)
    end, latest.findings)
    if #meant == 0 then
      notify.error("There is no finding on this line. :VantageFindings lists them.")
    elseif #meant == 1 then
      send(meant[1])
    else
      vim.ui.select(meant, { prompt = "Which finding?", format_item = findings.headline }, send)
    end
  end)
end

function M.fix()
  act("fix", function(file, finding)
    require("vantage.changes.pending").show(file)
    findings.refresh()
    notify.info(("The fix is a pending hunk in %s."):format(require("vantage.ui.chunks").line(finding.file)))
  end)
end

local function forget_dismissals()
  client.request({ method = "DELETE", path = "/v1/review/dismissals", query = review.place() }, function(problem, body)
    if problem then
      return notify.error(problem.detail)
    end
    findings.refresh()
    notify.info(("Forgot %d dismissal%s."):format(body.count, body.count == 1 and "" or "s"))
  end)
end

---Dismisses the finding at the cursor. With `bang`, forgets all of the project's dismissals.
---@param opts vantage.Args
function M.dismiss(opts)
  if opts.bang then
    return forget_dismissals()
  end
  act("dismiss", function(rest)
    if findings.chosen then
      findings.refresh()
    else
      findings.update(rest)
    end
    notify.info("Dismissed.")
  end)
end

return M
