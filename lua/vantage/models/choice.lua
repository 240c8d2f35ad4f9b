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

---Lets the user take another program's login, or make one.
---@param on_ready? fun() There is now a model to ask.
function M.offer(on_ready)
  ask.send("/v1/providers", nil, function(providers)
    ---@param provider vantage.Provider
    local choices = vim.tbl_filter(function(provider)
      return provider.borrowed and provider.default_model ~= nil and not provider.problem
    end, providers.items)
    table.insert(choices, {})
    vim.ui.select(choices, {
      prompt = "Vantage has no model yet",
      kind = "vantage.offer",
      format_item = function(provider)
        return provider.name and ("Use %s, with the login in %s"):format(provider.default_model, provider.credential)
          or "Log in to a provider…"
      end,
    }, function(provider)
      if provider and provider.name then
        ask.send("/v1/models/choose", { model = provider.default_model, remember = "true" }, function(chosen)
          notify.info(("Using %s from now on."):format(chosen.model))
          if on_ready then
            on_ready()
          end
        end)
      elseif provider then
        require("vantage.models.login").login("", on_ready)
      end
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
