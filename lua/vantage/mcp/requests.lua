-- Requests about the MCP servers of this Neovim's workspace.
local chunks = require("vantage.ui.chunks")
local daemon_query = require("vantage.daemon.query")
local notify = require("vantage.ui.notify")

local M = {}

---@class vantage.McpServer
---@field name string
---@field state "disabled"|"untrusted"|"idle"|"starting"|"running"|"needs_login"|"failed"
---@field detail string
---@field stderr string[]

---@alias vantage.McpItem { name: string, description: string }
---@alias vantage.McpCatalog table<"tools"|"prompts"|"resources", vantage.McpItem[]>

---@param name string
---@param action? "restart"|"login"|"logout"
---@return string
function M.path(name, action)
  return "/v1/mcp/" .. vim.uri_encode(name, "rfc2396") .. (action and "/" .. action or "")
end

---@param on_servers fun(servers: vantage.McpServer[]) Does not run if there are no servers.
function M.list(on_servers)
  daemon_query.send("/v1/mcp", nil, function(answer)
    if #answer.items == 0 then
      return notify.info("No MCP server is declared. See :help vantage-mcp.")
    end
    on_servers(answer.items)
  end)
end

---@param name string If it is empty, the only server is taken, or the user picks one.
---@param on_choice fun(name: string)
function M.choose(name, on_choice)
  if name ~= "" then
    return on_choice(name)
  end
  M.list(function(servers)
    if #servers == 1 then
      return on_choice(servers[1].name)
    end
    vim.ui.select(servers, {
      prompt = "MCP server",
      kind = "vantage.server",
      format_item = function(server)
        return chunks.line(server.name .. " · " .. server.detail)
      end,
    }, function(server)
      if server then
        on_choice(server.name)
      end
    end)
  end)
end

---Fetches a server's tools, prompts and resources. A server can take long to start. If the user has moved on by then,
---`on_catalog` does not run, because its window would take keys that were meant for something else.
---@param name string
---@param on_catalog fun(catalog: vantage.McpCatalog)
function M.catalog(name, on_catalog)
  local buf = vim.api.nvim_get_current_buf()
  local mode = vim.fn.mode()
  daemon_query.send(M.path(name), nil, function(catalog)
    if vim.api.nvim_get_current_buf() ~= buf or not vim.list_contains({ mode, "n" }, vim.fn.mode()) then
      return notify.info(("The MCP server %s has started. Run the command again."):format(chunks.line(name)))
    end
    on_catalog(catalog)
  end)
end

return M
