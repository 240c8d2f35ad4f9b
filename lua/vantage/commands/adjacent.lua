-- The commands for agents that run beside Vantage.

---@param lead string
---@return string[]
local function agents(lead)
  return vim.tbl_filter(function(name)
    return vim.startswith(name, lead)
  end, require("vantage.terminal.agents").available())
end

---@type vantage.CommandGroup
return {
  commands = {
    adjacent = { "VantageAdjacent", { desc = "Go on from another agent's conversation", bang = true, bar = true } },
    cli = {
      "VantageCLI",
      { desc = "Show or hide an agent's terminal", nargs = "?", range = true, bar = true, complete = agents },
    },
    cli_send = { "VantageCLISend", { desc = "Paste lines and text into the agent", nargs = "*", range = true } },
    cli_reference = { "VantageCLIReference", { desc = "Paste a reference into the agent", range = true, bar = true } },
    cli_compose = { "VantageCLICompose", { desc = "Paste the composition into the agent", bar = true } },
  },
  plugs = { cli = { "vantage-cli", "Vantage: show or hide the agent's terminal" } },
  operators = {
    cli_send = { "vantage-cli-send", "Vantage: paste lines into the agent" },
    cli_reference = { "vantage-cli-reference", "Vantage: paste a reference into the agent" },
  },
}
