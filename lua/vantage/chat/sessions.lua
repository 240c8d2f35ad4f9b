-- `:VantageSessions`: picks a stored conversation with `vim.ui.select`.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

local PAGE_SESSIONS = 100
local KINDS = { buddy = " [explain and question]", single = " [single answer]" }
local UNITS = { { 86400, "d" }, { 3600, "h" }, { 60, "min" } }

---@param timestamp string In RFC 3339, UTC.
---@return string
local function age(timestamp)
  -- Both are read as local times, so the zone cancels out.
  local format = "%Y-%m-%dT%H:%M:%S"
  local now = vim.fn.strptime(format, os.date("!" .. format) --[[@as string]])
  local seconds = now - vim.fn.strptime(format, timestamp:sub(1, 19))
  for _, unit in ipairs(UNITS) do
    if seconds >= unit[1] then
      return ("%d %s ago"):format(math.floor(seconds / unit[1]), unit[2])
    end
  end
  return "just now"
end

---@param session vantage.Session
---@param everywhere boolean
---@return string
local function describe(session, everywhere)
  local title = session.title ~= "" and chunks.line(session.title, 70) or "(empty)"
  local folder = everywhere and " · " .. chunks.line(vim.fn.fnamemodify(session.workspace, ":~")) or ""
  return ("%s%s · %s%s"):format(title, KINDS[session.kind] or "", age(session.updated_at), folder)
end

---@param place vantage.Place? Without it, every workspace.
---@param before string?
local function offer(place, before)
  local query = vim.tbl_extend("error", place or {}, { limit = PAGE_SESSIONS, before = before })
  client.request({ method = "GET", path = "/v1/sessions", query = query }, function(problem, page)
    if problem then
      return notify.error(problem.detail)
    elseif #page.items == 0 and place then
      return offer(nil)
    elseif #page.items == 0 then
      return notify.info("No conversations yet.")
    end
    local choices = page.items ---@type (vantage.Session|string)[]
    local older, elsewhere = "Older…", "Other workspaces…"
    choices[#choices + 1] = page.next and older
    choices[#choices + 1] = place and elsewhere
    -- The default picker blocks, and must not hold up the socket's other messages.
    vim.schedule(function()
      vim.ui.select(choices, {
        prompt = "Vantage sessions",
        kind = "vantage.session",
        format_item = function(choice)
          return type(choice) == "string" and choice or describe(choice, place == nil)
        end,
      }, function(choice)
        if choice == older then
          offer(place, page.next)
        elseif choice == elsewhere then
          offer(nil)
        elseif choice then
          require("vantage.chat").resume(choice --[[@as vantage.Session]])
        end
      end)
    end)
  end)
end

---@param everywhere boolean
function M.pick(everywhere)
  offer(not everywhere and scope.place() or nil)
end

return M
