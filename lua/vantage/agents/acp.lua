-- `:VantageAgent`: picks an outside agent, or one of its options or sessions.
local agents = require("vantage.models.agents")
local daemon_query = require("vantage.daemon.query")
local notify = require("vantage.ui.notify")

local M = {}

---@param on_choice fun(agent: string)
local function pick_agent(on_choice)
  daemon_query.send("/v1/agents", nil, function(known)
    local items = known.items ---@type vantage.OutsideAgent[]
    table.sort(items, function(a, b)
      if a.installed ~= b.installed then
        return a.installed
      end
      return a.name < b.name
    end)
    agents.pick("Agent", items, function(agent)
      return agent.name, agent.summary
    end, function(agent)
      if agent.installed then
        on_choice(agent.name)
      else
        notify.warn(agent.summary)
      end
    end)
  end)
end

---@param agent string
local function pick_session(agent)
  agents.send(agent, "sessions", nil, function(sessions)
    if #sessions.items == 0 then
      return notify.info(agent .. " has no session in this workspace.")
    end
    agents.pick("Session of " .. agent, sessions.items, function(session)
      return session.title or session.id, session.updated_at
    end, function(session)
      agents.send(agent, ("sessions/%s/load"):format(vim.uri_encode(session.id, "rfc2396")), nil, function(loaded)
        require("vantage.chat").resume(loaded):focus()
      end)
    end)
  end)
end

---@param key? string
---@return fun(agent: string)
local function chooser(key)
  return function(agent)
    require("vantage.agents.acp_options").pick(agent, key)
  end
end

---@type table<string, fun(agent: string)?>
local ACTIONS = {
  login = require("vantage.models.agent_login").login,
  mode = chooser("mode"),
  model = chooser("model"),
  options = chooser(),
  sessions = pick_session,
}

---@param opts vantage.Args `args` is `[action [agent]]`.
function M.run(opts)
  local action, name = unpack(vim.split(opts.args, "%s+", { trimempty = true }))
  if not action then
    return pick_agent(function(agent)
      require("vantage.chat.model").use("acp/" .. agent)
    end)
  end
  local act = ACTIONS[action]
  if not act then
    return notify.error(("There is no action `%s`. Use login, mode, model, options or sessions."):format(action))
  end
  local model = require("vantage.chat").current().conversation.model or require("vantage.config").setup.model
  local agent = agents.of(name) or name or agents.of(model)
  if agent then
    act(agent)
  else
    pick_agent(act)
  end
end

return M
