-- The commands for MCP, in both directions.

---@param lead string
---@param line string
---@return string[]
local function complete_action(lead, line)
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead) and not line:find("Servers%s+%S+%s")
  end, { "login", "logout", "restart", "show" })
end

---@type vantage.CommandGroup
return {
  commands = {
    connect = { "VantageConnect", { bar = true, desc = "Let outside agents reach this Neovim" } },
    servers = {
      "VantageServers",
      { desc = "Show the MCP servers, or restart or log in to one", nargs = "*", complete = complete_action },
    },
    resource = { "VantageResource", { desc = "Attach a resource of an MCP server to the next prompt", nargs = "?" } },
  },
}
