-- The commands for code review.

vim.api.nvim_create_autocmd("User", {
  group = vim.api.nvim_create_augroup("vantage.baseline", {}),
  pattern = "VantageMonitorStarted",
  callback = function(event)
    require("vantage.audit.rounds").on_monitor(event.data.workspace)
  end,
})

---@param lead string
---@return string[]
local function complete_review(lead)
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, { "--staged", "--pr", "HEAD", "WORKTREE" })
end

---@type vantage.CommandGroup
return {
  commands = {
    review = { "VantageReview", { desc = "Review a change", nargs = "*", complete = complete_review } },
    findings = {
      "VantageFindings",
      { desc = "List the latest review's findings; with !, hide", bang = true, bar = true },
    },
    review_tour = { "VantageReviewTour", { desc = "Step through the findings in their diff", bar = true } },
    fix_finding = { "VantageFindingFix", { desc = "Apply the finding's fix as a pending hunk", bar = true } },
    dismiss_finding = {
      "VantageFindingDismiss",
      { desc = "Dismiss the finding for good; with !, forget all dismissals", bang = true, bar = true },
    },
    baseline = { "VantageBaseline", { desc = "Set the baseline to now; with !, erase it", bang = true, bar = true } },
    review_changes = { "VantageReviewChanges", { desc = "Make hunks of all changes since the baseline", bar = true } },
    explain_hunk = { "VantageHunkExplain", { desc = "Explain the hunk at the cursor", bar = true } },
    comment = { "VantageComment", { desc = "Stage a comment on the hunk or the lines", nargs = "*", range = true } },
  },
  plugs = {
    fix_finding = { "vantage-finding-fix", "Apply the finding's fix" },
    dismiss_finding = { "vantage-finding-dismiss", "Dismiss the finding" },
    review_changes = { "vantage-review-changes", "Make hunks of all changes since the baseline" },
    explain_hunk = { "vantage-hunk-explain", "Explain the hunk" },
    comment = { "vantage-comment", "Stage a comment on the hunk" },
  },
}
