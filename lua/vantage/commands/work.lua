-- The commands for long work.

---@type vantage.CommandGroup
return {
  commands = {
    compact = { "VantageCompact", { desc = "Replace the model's history with a summary", nargs = "*" } },
    clear = {
      "VantageClear",
      { desc = "Take tool results out of the model's history; with !, everything", bang = true, bar = true },
    },
    todos = { "VantageTodos", { desc = "Show or hide the chat's todos", bar = true } },
    tasks = { "VantageTasks", { desc = "Show or hide the chat's sub-agents", bar = true } },
  },
}
