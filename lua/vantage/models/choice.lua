-- `:VantageModel`, and the choice that a first run offers.
local ask = require("vantage.models.ask")
local chunks = require("vantage.ui.chunks")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")

local M = {}

---@alias vantage.Pickable { name: string, summary: string }

---@param name string `provider/model`, or a preset's name.
function M.use(name)
  ask.send("/v1/models/choose", { model = name }, function(chosen)
    config.setup.model = name
    require("vantage.chat").use_model(name)
    notify.info("Using " .. (chosen.model == name and name or ("%s (%s)"):format(name, chosen.model)))
  end)
end

---@param choices { model: string?, label: string }[]
---@param on_ready? fun()
local function present(choices, on_ready)
  vim.ui.select(choices, {
    prompt = "Vantage has no model yet",
    kind = "vantage.offer",
    format_item = function(choice)
      return choice.label
    end,
  }, function(choice)
    if choice and choice.model then
      ask.send("/v1/models/choose", { model = choice.model, remember = "true" }, function(chosen)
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

---Lets the user take another program's login or an installed agent, or make a login.
---@param on_ready? fun() There is now a model to ask.
function M.offer(on_ready)
  ask.send("/v1/providers", nil, function(providers)
    ask.send("/v1/agents", nil, function(agents)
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
      present(choices, on_ready)
    end)
  end)
end

function M.pick()
  ask.send("/v1/models", nil, function(listing)
    vim.iter(listing.problems):each(notify.if_problem)
    local choices = vim.list_extend(listing.presets, listing.models) ---@type vantage.Pickable[]
    if #choices == 0 then
      return M.offer()
    end
    local current = require("vantage.chat").status().model
    vim.ui.select(choices, {
      prompt = current and ("Model (now %s)"):format(current) or "Model",
      kind = "vantage.model",
      format_item = function(choice)
        return chunks.line(choice.name .. (choice.summary ~= "" and " · " .. choice.summary or ""))
      end,
    }, function(choice)
      if choice then
        M.use(choice.name)
      end
    end)
  end)
end

return M
