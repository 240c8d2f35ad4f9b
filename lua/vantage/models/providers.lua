-- The daemon's description of a model provider, and the routes for one.

local M = {}

---@class vantage.Provider
---@field name string
---@field credential string? Where the provider's key comes from.
---@field borrowed boolean
---@field stored boolean
---@field device_login boolean
---@field default_model string?
---@field problem vantage.Problem?

---@param provider string
---@param action "login"|"logout"|"quota"
---@return string
function M.path(provider, action)
  return ("/v1/providers/%s/%s"):format(vim.uri_encode(provider, "rfc2396"), action)
end

return M
