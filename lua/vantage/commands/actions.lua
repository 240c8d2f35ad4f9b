-- The palette, and the operator for a buffer's default action.

---@type vantage.CommandGroup
return {
  commands = {
    actions = { "VantageActions", { desc = "Pick an action or an open chat", range = true, bar = true } },
  },
  operators = { execute = { "vantage-execute", "Run the buffer's default action on lines" } },
}
