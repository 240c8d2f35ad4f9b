-- `:VantageSecrets`: lists the values that were masked, and lets one through or masks it again.
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")

local M = {}

---@class vantage.MaskedSecret
---@field id string
---@field placeholder string
---@field source string
---@field allowed boolean

---@param secret vantage.MaskedSecret
---@return string
local function describe(secret)
  return ("%s  %-7s  %s"):format(secret.placeholder, secret.allowed and "allowed" or "masked", secret.source)
end

---@param secret vantage.MaskedSecret?
local function toggle(secret)
  if not secret then
    return
  end
  local request = { method = "POST", path = "/v1/secrets/" .. secret.id, body = { allowed = not secret.allowed } }
  client.request(request, function(problem, changed)
    if problem then
      notify.error(problem.detail)
    elseif changed.allowed then
      notify.info(("Allowed: %s. A model gets the value the next time that it reads it."):format(changed.source))
    else
      notify.info(("Masked again: %s."):format(changed.source))
    end
  end)
end

function M.run()
  client.request({ method = "GET", path = "/v1/secrets" }, function(problem, secrets)
    if problem then
      notify.error(problem.detail)
    elseif #secrets.items == 0 then
      notify.info("Nothing has been masked since the daemon started.")
    else
      local prompt = "Let a masked value through, or mask an allowed one"
      vim.ui.select(secrets.items, { prompt = prompt, format_item = describe }, toggle)
    end
  end)
end

return M
