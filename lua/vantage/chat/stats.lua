-- Fetches a conversation's model, context usage and cost from the daemon.
local client = require("vantage.daemon.client")
local daemon_query = require("vantage.daemon.query")

---@class vantage.SessionStats
---@field model string?
---@field context_tokens integer?
---@field context_window integer?
---@field total { calls: integer, cost: number?, unpriced: integer }
---@field labels { context: string?, cost: string? }

---@alias vantage.Quota { remaining: number, total: number, resets: string? }

---The argument of `ui.chat.render_stats`.
---@class vantage.Stats
---@field left string? The model.
---@field bar { percent: number, icon: string, text: string }? How full the context is. `percent` is from 0 to 1.
---@field right string? The cost, or what is left of a quota.
---@field session vantage.SessionStats?
---@field quota vantage.Quota?

---@class vantage.StatsTracker
---@field private session vantage.SessionStats?
---@field private quota vantage.Quota?
---@field private stop fun()?
---@field private on_change fun()
local Tracker = {}
Tracker.__index = Tracker

local ICONS = { "○", "◔", "◑", "◕", "●" }

---@param on_change fun()
---@return vantage.StatsTracker
function Tracker.new(on_change)
  return setmetatable({ on_change = on_change }, Tracker)
end

---Fetches the figures again. If that fails, they keep their last values and no error is shown.
---@param session string
---@param with_quota boolean Also fetches the quota. That calls the provider, so it is not done after every answer.
function Tracker:refresh(session, with_quota)
  if self.stop then
    self.stop()
  end
  self.stop = client.request_passively(
    { method = "GET", path = "/v1/sessions/" .. session .. "/stats" },
    function(problem, stats)
      if problem then
        return
      end
      self.session = stats
      self.quota = stats.quota_provider and self.quota
      self.on_change()
      if with_quota and stats.quota_provider then
        client.request_passively(
          daemon_query.request(require("vantage.models.providers").path(stats.quota_provider, "quota")),
          function(refusal, answer)
            if not refusal then
              self.quota = answer.quota
              self.on_change()
            end
          end
        )
      end
    end
  )
end

---@param model string? The model to show until the daemon names one.
---@return vantage.Stats
function Tracker:read(model)
  local session = self.session
  local quota = self.quota
  local stats = { left = session and session.model or model, session = session, quota = quota } ---@type vantage.Stats
  if session and session.labels.context then
    local fill = math.min(1, session.context_tokens / (session.context_window or math.huge))
    local icon = session.context_window and ICONS[math.floor(fill * (#ICONS - 1) + 0.5) + 1] or ""
    stats.bar = { percent = fill, icon = icon, text = session.labels.context }
  end
  if quota then
    stats.right = ("%d/%d left"):format(math.floor(quota.remaining), quota.total)
  elseif session then
    stats.right = session.labels.cost
  end
  return stats
end

---@param stats vantage.Stats
---@return string[] figures The context usage and the cost, if they are known.
function Tracker.figures(stats)
  local figures = { stats.bar and vim.trim(stats.bar.icon .. " " .. stats.bar.text) }
  figures[#figures + 1] = stats.right
  return figures
end

return Tracker
