local M = {}

---@param opts? string|{ args?: string }
---@return string
local function argument(opts)
  return vim.trim(type(opts) == "string" and opts or opts and opts.args or "")
end

---Connects to the daemon, so that agents that run `vantage mcp` can reach this Neovim.
function M.connect()
  require("vantage.guest").connect()
end

---Shows the MCP servers, or acts on one.
---@param opts? string|{ args?: string } `show`, `restart`, `login` or `logout`, and a server.
function M.servers(opts)
  require("vantage.mcp.servers").run(argument(opts))
end

---Picks a resource of an MCP server, and mentions it in the chat's input.
---@param opts? string|{ args?: string } The server.
function M.resource(opts)
  require("vantage.mcp.resources").pick(argument(opts))
end

return M
