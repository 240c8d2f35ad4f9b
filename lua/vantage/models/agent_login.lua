-- Logs in to an outside agent.
local agents = require("vantage.models.agents")
local notify = require("vantage.ui.notify")

local M = {}

---@class vantage.AgentLogin
---@field type "done"|"choose"|"terminal"
---@field note string?
---@field methods vantage.AgentChoice[]
---@field command string[]
---@field env table<string, string>

---@param agent string
---@param step vantage.AgentLogin
local function in_terminal(agent, step)
  vim.cmd("botright new")
  local buf = vim.api.nvim_get_current_buf()
  vim.fn.jobstart(step.command, {
    term = true,
    env = next(step.env) and step.env or nil,
    on_exit = function(_, code)
      if code == 0 and vim.api.nvim_buf_is_valid(buf) then
        vim.api.nvim_buf_delete(buf, { force = true })
        notify.info(("Logged in to %s."):format(agent))
      end
    end,
  })
  vim.cmd.startinsert()
end

---@param agent string
---@param method? string
function M.login(agent, method)
  ---@param step vantage.AgentLogin
  agents.send(agent, "login", method and { method = method }, function(step)
    if step.type == "choose" then
      agents.pick("Log in to " .. agent, step.methods, function(choice)
        return choice.name, choice.description
      end, function(choice)
        M.login(agent, choice.id)
      end)
    elseif step.type == "terminal" then
      in_terminal(agent, step)
    else
      notify.info(vim.trim(("%s has accepted the login. %s"):format(agent, step.note or "")))
    end
  end)
end

return M
