-- Knows whether a conversation's plan waits for approval, and which of its jobs are running or have failed.
-- `summary/rows.lua` draws them.
local client = require("vantage.daemon.client")

---@class vantage.Reminders
---@field has_plan boolean
---@field running_jobs vantage.Job[]
---@field failed_jobs vantage.Job[] The jobs that have failed since the latest run started.
---@field private old_failures table<integer, true?> The ids of the jobs that failed before that.
---@field private command string? The command of the latest run.
---@field private on_change fun()
local Reminders = {}
Reminders.__index = Reminders

---@param on_change fun()
---@return vantage.Reminders
function Reminders.new(on_change)
  return setmetatable(
    { has_plan = false, running_jobs = {}, failed_jobs = {}, old_failures = {}, on_change = on_change },
    Reminders
  )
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
    for _, job in ipairs(self.failed_jobs) do
      self.old_failures[job.id] = true
    end
    self:set("failed_jobs", {})
  elseif event.type == "run.finished" and self.command ~= "chat" then
    self:load_plan(session)
  end
end

---@private
---@param field "has_plan"|"running_jobs"|"failed_jobs"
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
    local failed = vim.tbl_filter(function(job)
      return job.status == "exited" and job.exit_code ~= 0 and not self.old_failures[job.id]
    end, problem and {} or list.items)
    self:set("running_jobs", running)
    self:set("failed_jobs", failed)
  end)
end

return Reminders
