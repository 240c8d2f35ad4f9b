-- The commands for code review.

---@type vantage.CommandGroup
return { commands = {} }
