-- The commands for composing prompts, their history, and monitor mode.

---@type vantage.CommandGroup
return {
  commands = {
    compose = { "VantageCompose", { desc = "Show or hide the composition", bar = true } },
    compose_send = { "VantageComposeSend", { desc = "Send the composition", bar = true } },
    compose_clear = { "VantageComposeClear", { desc = "Empty the composition", bar = true } },
    history_pick = { "VantageHistory", { desc = "Choose a past prompt", bar = true } },
    history_clear_workspace = {
      "VantageHistoryClearWorkspace",
      { desc = "Erase this workspace's prompt history", bar = true },
    },
    history_clear_all = { "VantageHistoryClearAll", { desc = "Erase all prompt history", bar = true } },
    history_import = {
      "VantageHistoryImport",
      { desc = "Read an NDJSON prompt history", nargs = "?", complete = "file" },
    },
    monitor = { "VantageMonitor", { desc = "Follow the edits of other programs, or stop", bar = true } },
    open_last_turn = { "VantageLastTurn", { desc = "Open the adjacent agent's last reply", bar = true } },
  },
  plugs = {
    compose = { "VantageCompose", "Show or hide the composition" },
    monitor = { "VantageMonitor", "Toggle monitor mode" },
  },
}
