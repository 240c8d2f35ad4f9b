-- The commands for composing prompts, their history, and monitor mode.

---@type vantage.CommandGroup
return {
  commands = {},
}
