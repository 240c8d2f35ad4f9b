-- The review and learning commands.
local complete = require("vantage.commands.complete")

---@type vantage.CommandGroup
return {
  commands = {
    explain = { "VantageExplain", { desc = "Explain code", nargs = "*", range = true, complete = complete.runtime } },
    question = {
      "VantageQuestion",
      { desc = "Ask about code", nargs = "*", range = true, complete = complete.runtime },
    },
    cancel = { "VantageCancel", { desc = "Stop the answers under way", bar = true } },
    health = { "VantageHealth", { desc = "Check the daemon, the settings and the model", bar = true } },
  },
}
