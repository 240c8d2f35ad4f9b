-- Shows below the transcript that a plan waits for approval, and which background jobs are running.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")

---@class vantage.Reminders
---@field has_plan boolean
---@field running_jobs integer
---@field private command string? The command of the latest run.
---@field private transcript fun(): vantage.Transcript?
local Reminders = {}
Reminders.__index = Reminders

local LINE_CELLS = 200

---@param transcript fun(): vantage.Transcript?
---@return vantage.Reminders
function Reminders.new(transcript)
  return setmetatable({ has_plan = false, running_jobs = 0, transcript = transcript }, Reminders)
end

---@param title string
---@param hints [string, string][] Each has the name of a key in `ui.chat.keymaps`, and a label.
---@return vantage.Chunk[]
local function head(title, hints)
  local row = { { title, "VantageTitle" } }
  for _, hint in ipairs(hints) do
    local key = vim.iter({ config.ui.chat.keymaps[hint[1]] or nil }):flatten():next()
    vim.list_extend(row, key and { { "  " .. key, "VantageKey" }, { " " .. hint[2], "VantageMuted" } } or {})
  end
  return row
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
    self:show_plan(false)
  elseif event.type == "run.finished" and self.command ~= "chat" then
    self:load_plan(session)
  end
end

---@private
---@param key string
---@param part vantage.Part?
function Reminders:draw(key, part)
  local transcript = self.transcript()
  if transcript then
    transcript:set_temporary(key, part)
    transcript.document:fill_windows()
  end
end

---@private
---@param has_plan boolean
function Reminders:show_plan(has_plan)
  if has_plan or self.has_plan then
    self.has_plan = has_plan
    local hints = { { "approve_plan", "approve" }, { "edit_plan", "edit" } }
    self:draw("plan", has_plan and { head = head("Plan", hints), lines = {} } or nil)
  end
end

---@private
---@param session string
function Reminders:load_plan(session)
  client.request_passively({ method = "GET", path = "/v1/sessions/" .. session .. "/plan" }, function(problem)
    self:show_plan(not problem)
  end)
end

---@private
---@param session string
function Reminders:load_jobs(session)
  client.request_passively({ method = "GET", path = "/v1/sessions/" .. session .. "/jobs" }, function(problem, list)
    local lines = {}
    for _, job in ipairs(problem and {} or list.items) do
      lines[#lines + 1] = job.status == "running" and chunks.line(("● %d %s"):format(job.id, job.command), LINE_CELLS)
        or nil
    end
    if #lines > 0 or self.running_jobs > 0 then
      self.running_jobs = #lines
      local part =
        { head = head("Running jobs", { { "jobs", "show or stop" } }), lines = lines, group = "VantageMuted" }
      self:draw("jobs", #lines > 0 and part or nil)
    end
  end)
end

return Reminders
