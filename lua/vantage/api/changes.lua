local M = {}

---@param opts? { bang?: boolean }
---@return boolean
local function has_bang(opts)
  return opts ~= nil and opts.bang == true
end

---@param opts? vantage.CommandOpts
function M.edit(opts)
  require("vantage.changes.inline").edit(opts or {})
end

---Keeps the hunks in the range, in the selection or at the cursor.
---@param opts? vantage.HunkOpts
function M.accept(opts)
  require("vantage.changes.hunks").resolve("accept", opts or {})
end

---Reverts the hunks in the range, in the selection or at the cursor.
---@param opts? vantage.HunkOpts
function M.reject(opts)
  require("vantage.changes.hunks").resolve("reject", opts or {})
end

function M.accept_all()
  M.accept({ bang = true })
end

function M.reject_all()
  M.reject({ bang = true })
end

function M.next_hunk()
  require("vantage.changes.hunks").jump(1)
end

function M.previous_hunk()
  require("vantage.changes.hunks").jump(-1)
end

---Opens or closes the side-by-side view.
function M.diff()
  require("vantage.changes.split").toggle()
end

function M.changes()
  require("vantage.changes.quickfix").fill()
end

---Applies the hunks that were left unsaved in this file or, with `bang`, discards them.
---@param opts? { bang?: boolean }
function M.restore(opts)
  require("vantage.changes.hunks").restore(has_bang(opts))
end

---Takes back the last run or, with `bang`, all from a prompt that the user picks.
---@param opts? { bang?: boolean }
function M.undo(opts)
  require("vantage.changes.undo").undo(has_bang(opts))
end

function M.redo()
  require("vantage.changes.undo").redo()
end

---@param opts? { args?: string, bang?: boolean } As for `:VantageAnswer`.
function M.answer(opts)
  require("vantage.approvals").answer(opts or {})
end

---@param opts? vantage.AnswerOpts
function M.approve(opts)
  require("vantage.approvals").accept(opts)
end

---@param opts? vantage.AnswerOpts
function M.decline(opts)
  require("vantage.approvals").decline(opts)
end

---@param opts? vantage.AnswerOpts
function M.preview_approval(opts)
  require("vantage.approvals").preview(opts)
end

---Shows what the project's settings ask for or, with `bang`, withdraws all trust.
---@param opts? { bang?: boolean }
function M.trust(opts)
  require("vantage.approvals.trust").run(has_bang(opts))
end

return M
