-- The command for outside agents.

---@param lead string
---@param line string
---@return string[]
local function complete_action(lead, line)
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead) and not line:find("Agent%s+%S+%s")
  end, { "login", "mode", "model", "options", "sessions" })
end

---@type vantage.CommandGroup
return {
  commands = {
    agent = {
      "VantageAgent",
      { desc = "Choose an outside agent, or its mode, model or session", nargs = "*", complete = complete_action },
    },
  },
}
