-- The commands of the chat and of models.

---@type vantage.CommandGroup
return {
  commands = {
    chat = {
      "Vantage",
      { desc = "Open the chat, and send a prompt; with !, write in place", nargs = "*", range = true, bang = true },
    },
    new_chat = { "VantageNew", { desc = "Start a new chat", nargs = "*", range = true } },
    sessions = { "VantageSessions", { desc = "Pick a stored conversation; with !, of any workspace", bang = true } },
  },
}
