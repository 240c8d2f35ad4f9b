-- Requests whose answer depends on this editor's workspace, settings and environment.
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

---@class vantage.Provider
---@field name string
---@field credential string? Where its key comes from.
---@field borrowed boolean
---@field stored boolean
---@field device_login boolean
---@field default_model string?
---@field problem vantage.Problem?

---@param path string
---@param query? table<string, string>
---@return vantage.Request
function M.request(path, query)
  local body = vim.tbl_extend("error", scope.place(), { setup = config.setup, env = vim.fn.environ() })
  return { method = "POST", path = path, query = query, body = body }
end

---@param provider string
---@param action "login"|"logout"|"quota"
---@return string
function M.provider_path(provider, action)
  return ("/v1/providers/%s/%s"):format(vim.uri_encode(provider, "rfc2396"), action)
end

---Reports a problem itself. `on_answer` may open a picker, which must not hold up the socket's other messages.
---@param path string
---@param query table<string, string>?
---@param on_answer fun(body: any)
function M.send(path, query, on_answer)
  client.request(M.request(path, query), function(problem, body)
    if problem then
      return notify.error(problem.detail)
    end
    vim.schedule(function()
      on_answer(body)
    end)
  end)
end

return M
