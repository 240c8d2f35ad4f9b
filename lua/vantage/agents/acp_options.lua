-- Lets the user choose an outside agent's mode, its model, or another of its options.
local agents = require("vantage.models.agents")
local chat = require("vantage.chat")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")

local M = {}

---@class vantage.AgentOption
---@field id string
---@field name string
---@field category string?
---@field current string
---@field choices vantage.AgentChoice[]

---Stores the choice in the session. If the chat has no session yet, the choice applies to this whole Neovim.
---@param agent string
---@param session string?
---@param option vantage.AgentOption
---@param choice vantage.AgentChoice
local function set(agent, session, option, choice)
  local function confirm()
    notify.info(("%s of %s: %s"):format(option.name, agent, choice.name))
  end
  if option.category == "model" then
    require("vantage.chat.model").use(("acp/%s/%s"):format(agent, choice.id))
  elseif session then
    agents.send(agent, "options", { session = session, option = option.id, value = choice.id }, confirm)
  else
    local chosen = { [agent] = { options = { [option.id] = choice.id } } }
    config.setup.acp = vim.tbl_deep_extend("force", config.setup.acp or {}, chosen)
    confirm()
  end
end

---@param agent string
---@param key? string An option's id or category. If it is nil, the user picks the option too.
function M.pick(agent, key)
  local session = chat.session()
  ---@param option vantage.AgentOption
  local function pick_value(option)
    agents.pick(("%s (now %s)"):format(option.name, option.current), option.choices, function(choice)
      return choice.name, choice.description
    end, function(choice)
      set(agent, session, option, choice)
    end)
  end
  agents.send(agent, "options", session and { session = session }, function(options)
    ---@param option vantage.AgentOption
    local offered = vim.tbl_filter(function(option)
      return not key or option.id == key or option.category == key
    end, options.items)
    if #offered == 0 then
      notify.info(("%s has no %s to choose."):format(agent, key or "options"))
    elseif key then
      pick_value(offered[1])
    else
      agents.pick("Option of " .. agent, offered, function(option)
        return option.name, option.current
      end, pick_value)
    end
  end)
end

return M
