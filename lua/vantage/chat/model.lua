-- `:VantageModel`: chooses the model of the chat and of this Neovim's other commands.

local chunks = require("vantage.ui.chunks")
local config = require("vantage.config")
local daemon_query = require("vantage.daemon.query")
local notify = require("vantage.ui.notify")

local M = {}

---@alias vantage.ModelChoice { name: string, summary: string }

---@param name string `provider/model`, or a preset's name.
function M.use(name)
  daemon_query.send("/v1/models/choose", { model = name }, function(chosen)
    config.setup.model = name
    require("vantage.chat").use_model(name)
    notify.info("Using " .. (chosen.model == name and name or ("%s (%s)"):format(name, chosen.model)))
  end)
end

local function pick()
  daemon_query.send("/v1/models", nil, function(listing)
    vim.iter(listing.problems):each(notify.if_problem)
    local choices = vim.list_extend(listing.presets, listing.models) ---@type vantage.ModelChoice[]
    if #choices == 0 then
      return require("vantage.models.first_run").offer()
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

---@param opts vantage.Args `args` names a model or a preset. If it is empty, the user picks one.
function M.choose(opts)
  if opts.args == "" then
    return pick()
  end
  M.use(opts.args)
end

return M
