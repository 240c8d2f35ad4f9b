-- The part of the health check that reports keys and logins.
local client = require("vantage.daemon.client")
local daemon_query = require("vantage.daemon.query")

local health = vim.health
local M = {}

local TIMEOUT_MS = 10000

---Reports where each key comes from, but never the key itself. Like all health checks, it blocks.
function M.report()
  health.start("Keys and logins")
  local problem, providers ---@type vantage.Problem?, { items: vantage.Provider[] }?
  client.request(daemon_query.request("/v1/providers"), function(...)
    problem, providers = ...
  end)
  vim.wait(TIMEOUT_MS, function()
    return problem ~= nil or providers ~= nil
  end, 5)
  if not providers then
    return health.error(problem and problem.detail or "The daemon does not answer.")
  end
  local found = vim.tbl_filter(function(provider)
    return provider.credential ~= nil or provider.problem ~= nil
  end, providers.items)
  for _, provider in ipairs(found) do
    local whose = provider.borrowed and " (another program's login, which is only read)" or ""
    if provider.problem then
      health.warn(provider.problem.detail)
    else
      health.ok(("%s: from %s%s"):format(provider.name, provider.credential, whose))
    end
  end
  if #found == 0 then
    health.info("No key, no login, and no Pi auth.json. A local model needs none; for others, use :VantageLogin.")
  end
end

return M
