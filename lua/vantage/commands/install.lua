-- The command that provides the program.

---@type vantage.CommandGroup
return {
  commands = {
    install = { "VantageInstall", { bar = true, desc = "Download or compile the vantage program" } },
  },
}
