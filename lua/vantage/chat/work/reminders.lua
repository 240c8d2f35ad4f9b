-- Knows whether a conversation's plan waits for approval, and which of its jobs are running. `summary/rows.lua` draws both.
local client = require("vantage.daemon.client")

---@class vantage.Reminders
---@field has_plan boolean
---@field running_jobs vantage.Job[]
---@field private command string? The command of the latest run.
---@field private on_change fun()
local Reminders = {}
Reminders.__index = Reminders

---@param on_change fun()
---@return vantage.Reminders
function Reminders.new(on_change)
  return setmetatable({ has_plan = false, running_jobs = {}, on_change = on_change }, Reminders)
end

---@param session string
function Reminders:load(session)
  self:load_plan(session)
  self:load_jobs(session)
end

---@param session string
---@param event vantage.Event
function Reminders:on_event(session, event)
  if event.type == "jobs.changed" then
    self:load_jobs(session)
  elseif event.type == "run.started" then
    self.command = event.command
    self:set("has_plan", false)
  elseif event.type == "run.finished" and self.command ~= "chat" then
    self:load_plan(session)
  end
end

---@private
---@param field "has_plan"|"running_jobs"
---@param value boolean|vantage.Job[]
function Reminders:set(field, value)
  if not vim.deep_equal(self[field], value) then
    self[field] = value
    self.on_change()
  end
end

---@private
---@param session string
function Reminders:load_plan(session)
  client.request_passively({ method = "GET", path = "/v1/sessions/" .. session .. "/plan" }, function(problem)
    self:set("has_plan", not problem)
  end)
end

---@private
---@param session string
function Reminders:load_jobs(session)
  client.request_passively({ method = "GET", path = "/v1/sessions/" .. session .. "/jobs" }, function(problem, list)
    local running = vim.tbl_filter(function(job)
      return job.status == "running"
    end, problem and {} or list.items)
    self:set("running_jobs", running)
  end)
end

return Reminders
