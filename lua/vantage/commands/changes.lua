-- The commands for edits, hunks and approvals.

---@type vantage.CommandGroup
return {
  commands = {},
}
