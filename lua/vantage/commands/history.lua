-- The commands of stored conversations.

---@type vantage.CommandGroup
return {
  commands = {
    sessions = {
      "VantageSessions",
      { desc = "Pick or search stored conversations; with !, of any workspace", nargs = "*", bang = true },
    },
    rename = { "VantageRename", { desc = "Give the conversation a title", nargs = "*" } },
    delete = { "VantageDelete", { desc = "Erase the conversation; with !, without asking", bang = true, bar = true } },
    save = {
      "VantageSave",
      {
        desc = "Write the conversation as Markdown or JSON; with !, over a file",
        nargs = "?",
        bang = true,
        complete = "file",
      },
    },
    import = { "VantageImport", { desc = "Read a conversation that was saved as JSON", nargs = 1, complete = "file" } },
  },
}
