-- Makes requests whose answer depends on this Neovim's workspace, settings and environment.
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

---@param path string
---@param query? table<string, string>
---@return vantage.Request
function M.request(path, query)
  local body = vim.tbl_extend("error", scope.place(), { setup = config.setup, env = vim.fn.environ() })
  return { method = "POST", path = path, query = query, body = body }
end

---Sends the request, and shows any problem to the user. `on_answer` runs outside the socket's message handler, so it
---may open a picker.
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
