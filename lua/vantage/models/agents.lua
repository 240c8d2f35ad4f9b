-- The types, requests and picker for outside agents. An outside agent is chosen as the model `acp/NAME`.
local chunks = require("vantage.ui.chunks")
local daemon_query = require("vantage.daemon.query")

local M = {}

---@class vantage.OutsideAgent
---@field name string
---@field model string
---@field installed boolean
---@field summary string

---@alias vantage.AgentChoice { id: string, name: string, description: string? }

---@param model string?
---@return string? agent The agent's name. Nil if the model is not an outside agent.
function M.of(model)
  return model and model:match("^acp/([^/]+)")
end

---@param agent string
---@param route string
---@param query table<string, string>?
---@param on_answer fun(body: any)
function M.send(agent, route, query, on_answer)
  daemon_query.send(("/v1/agents/%s/%s"):format(vim.uri_encode(agent, "rfc2396"), route), query, on_answer)
end

---@generic T
---@param prompt string
---@param items T[]
---@param describe fun(item: T): string, string?
---@param on_choice fun(item: T)
function M.pick(prompt, items, describe, on_choice)
  vim.ui.select(items, {
    prompt = chunks.line(prompt),
    kind = "vantage.agent",
    format_item = function(item)
      local name, detail = describe(item)
      return chunks.line(detail and name .. " · " .. detail or name)
    end,
  }, function(item)
    if item then
      on_choice(item)
    end
  end)
end

return M
