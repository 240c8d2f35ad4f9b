-- Offers ways to get a model to a user who has none yet.
local daemon_query = require("vantage.daemon.query")
local notify = require("vantage.ui.notify")

local M = {}

---@param choices { model: string?, label: string }[]
---@param on_ready? fun()
local function pick(choices, on_ready)
  vim.ui.select(choices, {
    prompt = "Vantage has no model yet",
    kind = "vantage.offer",
    format_item = function(choice)
      return choice.label
    end,
  }, function(choice)
    if choice and choice.model then
      daemon_query.send("/v1/models/choose", { model = choice.model, remember = "true" }, function(chosen)
        notify.info(("Using %s from now on."):format(chosen.model))
        if on_ready then
          on_ready()
        end
      end)
    elseif choice then
      require("vantage.models.login").login("", on_ready)
    end
  end)
end

---Lets the user choose another program's login, an installed agent, or a new login.
---@param on_ready? fun() Runs once a model is available.
function M.offer(on_ready)
  daemon_query.send("/v1/providers", nil, function(providers)
    daemon_query.send("/v1/agents", nil, function(agents)
      local choices = {}
      for _, provider in ipairs(providers.items) do
        if provider.borrowed and provider.default_model and not provider.problem then
          local label = ("Use %s, with the login in %s"):format(provider.default_model, provider.credential)
          table.insert(choices, { model = provider.default_model, label = label })
        end
      end
      for _, agent in ipairs(agents.items) do
        if agent.installed then
          table.insert(
            choices,
            { model = agent.model, label = ("Use the agent %s, with its own login"):format(agent.name) }
          )
        end
      end
      table.insert(choices, { label = "Log in to a provider…" })
      pick(choices, on_ready)
    end)
  end)
end

return M
