-- Words for what is special about a hunk.
local chunks = require("vantage.ui.chunks")

local M = {}

---@param hunk vantage.Hunk
---@return string label Empty for an ordinary hunk.
function M.of(hunk)
  local parts = {}
  if hunk.whole_file then
    table.insert(parts, "[whole file] " .. chunks.line(hunk.summary))
  end
  if hunk.author_unknown then
    table.insert(parts, "[author unknown]")
  end
  if hunk.mixed then
    table.insert(parts, "[mixed: cannot be rejected]")
  end
  return table.concat(parts, " ")
end

return M
