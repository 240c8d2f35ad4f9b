local M = {}

---Has a change reviewed, by default the working tree's.
---@param opts? vantage.ReviewOpts
function M.review(opts)
  require("vantage.audit.review").start(opts or {})
end

---Shows the latest review's findings as diagnostics and in quickfix or, with `bang`, hides the diagnostics.
---@param opts? { bang?: boolean }
function M.findings(opts)
  require("vantage.audit.review")[opts and opts.bang and "hide" or "list"]()
end

function M.review_tour()
  require("vantage.audit.review").tour()
end

function M.fix_finding()
  require("vantage.audit.actions").fix()
end

---Dismisses the finding at the cursor or, with `bang`, forgets all of the project's dismissals.
---@param opts? { bang?: boolean }
function M.dismiss_finding(opts)
  require("vantage.audit.actions")[opts and opts.bang and "forget" or "dismiss"]()
end

---Sets the baseline to what is on disk now or, with `bang`, erases it.
---@param opts? { bang?: boolean }
function M.baseline(opts)
  require("vantage.audit.rounds").set_baseline(opts ~= nil and opts.bang == true)
end

---Turns all changes since the baseline into pending hunks, and lists them in quickfix.
function M.review_changes()
  require("vantage.audit.rounds").next()
end

---@param opts? vantage.CommandOpts
function M.explain_hunk(opts)
  require("vantage.audit.rounds").explain(opts or {})
end

---Adds a comment on the range, the selection or the hunk at the cursor to the composition.
---@param opts? vantage.CommandOpts
function M.comment(opts)
  require("vantage.audit.rounds").comment(opts or {})
end

return M
