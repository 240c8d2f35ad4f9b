-- Lists the agents that have a terminal interface, and lets the user choose one.
local config = require("vantage.config")

local M = {}

---Each agent's name is also the name of its program.
local KNOWN = { "claude", "codex", "copilot", "gemini", "opencode", "pi" }

---This name means "a tmux pane that the user picks".
M.TMUX = "tmux"

---@param name string
---@return string[]? command
function M.command(name)
  local command = config.cli.agents[name] or vim.list_contains(KNOWN, name) and name or nil
  if type(command) == "string" then
    return { command }
  end
  return command
end

---@return string[] names The configured and the installed agents, and `tmux` if Neovim runs in tmux.
function M.available()
  local names = vim.tbl_keys(config.cli.agents)
  for _, name in ipairs(KNOWN) do
    names[#names + 1] = not config.cli.agents[name] and vim.fn.executable(name) == 1 and name or nil
  end
  table.sort(names)
  names[#names + 1] = vim.env.TMUX and M.TMUX
  return names
end

---@param on_choice fun(name: string?, problem: string?) Both arguments are nil if the user cancels.
function M.choose(on_choice)
  local names = M.available()
  if config.cli.agent or #names == 1 then
    on_choice(config.cli.agent or names[1])
  elseif #names == 0 then
    on_choice(nil, ("None of %s is on PATH. Install one, or set `cli.agents`."):format(table.concat(KNOWN, ", ")))
  else
    local opts = {
      prompt = "Agent",
      kind = "vantage.cli",
      format_item = function(name)
        return name == M.TMUX and "One in a tmux pane…" or name
      end,
    }
    vim.ui.select(names, opts, function(name)
      on_choice(name)
    end)
  end
end

return M
