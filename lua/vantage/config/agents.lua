-- The options of terminal agents. The daemon checks `agent.adjacent`.
local option = require("vantage.config.option")

---@class (partial) VantageConfig
---@field cli? vantage.CliConfig

---@class vantage.CliConfig
---@field agent? string The agent to start without asking.
---@field agents? table<string, string|string[]> By name: a program, or a list of it and its arguments.
---@field position? "right"|"left"|"below"|"above"
---@field size? number A fraction of the editor, or cells if above 1.

---@type vantage.Option
local agents = {
  default = {},
  expected = "a table of names, each with " .. option.command().expected,
  accepts = function(value)
    return type(value) == "table"
      and vim.iter(pairs(value)):all(function(name, command)
        return type(name) == "string" and option.command().accepts(command)
      end)
  end,
}

return {
  cli = {
    agent = option.text(),
    agents = agents,
    position = option.choice("right", "left", "below", "above"),
    size = option.size(0.4),
  },
}
