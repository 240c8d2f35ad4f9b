-- The commands for edits, hunks and approvals.
local complete = require("vantage.commands.complete")

---@param lead string
---@param line string
---@return string[]
local function complete_answer(lead, line)
  return vim.tbl_filter(function(verb)
    return vim.startswith(verb, lead) and line:match("Vantage%a*!?%s+%S*$") ~= nil
  end, { "prompt", "accept", "decline", "preview" })
end

---@type vantage.CommandGroup
return {
  commands = {
    edit = { "VantageEdit", { desc = "Change code", nargs = "*", range = true, complete = complete.runtime } },
    accept = { "VantageAccept", { desc = "Keep the hunk; with !, all", range = true, bang = true, bar = true } },
    reject = { "VantageReject", { desc = "Revert the hunk; with !, all", range = true, bang = true, bar = true } },
    diff = { "VantageDiff", { desc = "Show the buffer's hunks side by side", bar = true } },
    changes = { "VantageChanges", { desc = "List the workspace's hunks in quickfix", bar = true } },
    restore = { "VantageRestore", { desc = "Apply hunks left unsaved; with !, discard", bang = true, bar = true } },
    undo = { "VantageUndo", { desc = "Take back the last run; with !, pick how far", bang = true, bar = true } },
    redo = { "VantageRedo", { desc = "Take back the last undo", bar = true } },
    answer = {
      "VantageAnswer",
      { desc = "Answer an approval; with !, the oldest", nargs = "*", bang = true, complete = complete_answer },
    },
    trust = { "VantageTrust", { desc = "Review the project's settings; with !, revoke", bang = true, bar = true } },
  },
  plugs = {
    next_hunk = { "vantage-next-hunk", "Go to the next hunk" },
    previous_hunk = { "vantage-previous-hunk", "Go to the previous hunk" },
    accept = { "vantage-accept", "Keep the hunk" },
    reject = { "vantage-reject", "Revert the hunk" },
    accept_all = { "vantage-accept-all", "Keep the buffer's hunks" },
    reject_all = { "vantage-reject-all", "Revert the buffer's hunks" },
    diff = { "vantage-diff", "Show the buffer's hunks side by side" },
    changes = { "vantage-changes", "List the workspace's hunks in quickfix" },
    answer = { "vantage-answer", "Answer an approval" },
    approve = { "vantage-approve", "Allow the call that waits" },
    decline = { "vantage-decline", "Deny the call that waits" },
    preview_approval = { "vantage-preview-approval", "Show what the call that waits would do" },
  },
}
