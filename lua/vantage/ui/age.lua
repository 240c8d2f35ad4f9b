-- Says how long ago a time was, such as "5 min ago".
local UNITS = { { 86400, "d" }, { 3600, "h" }, { 60, "min" } }

---@param timestamp string In RFC 3339, UTC.
---@return string
return function(timestamp)
  -- Both times are parsed as local times, so the time zone cancels out.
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
