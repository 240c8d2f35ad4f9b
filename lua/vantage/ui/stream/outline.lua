-- Splits growing Markdown into blocks that can be parsed alone, and finds its code fences. Each line is read once.
--
-- A block starts at an unindented line after a blank one, outside fences.

---@class vantage.Fence
---@field first integer
---@field last integer? Nil while the fence is open.
---@field marker string
---@field indent integer
---@field language string?

---@class vantage.Outline
---@field starts integer[] The first line of each block.
---@field fences vantage.Fence[]
---@field private scanned integer How many lines have been scanned.
local Outline = {}
Outline.__index = Outline

---@return vantage.Outline
function Outline.new()
  return setmetatable({ starts = { 1 }, fences = {}, scanned = 0 }, Outline)
end

---@param line string
---@param number integer
---@return vantage.Fence?
local function opening(line, number)
  -- Plain searches rule out most lines much faster than the patterns do.
  if not (line:find("```", 1, true) or line:find("~~~", 1, true)) then
    return nil
  end
  local indent = #(line:match("^%s*[-*+] +") or line:match("^%s*%d+[.)] +") or line:match("^%s*"))
  local marker = line:match("^(```+)[^`]*$", indent + 1) or line:match("^~~~+", indent + 1)
  if not marker then
    return nil
  end
  local language = line:match("^%s*([%w_]+)%f[%s%z]", indent + #marker + 1)
  return { first = number, marker = marker, indent = indent, language = language and language:lower() }
end

---@param fence vantage.Fence
---@param line string
---@return boolean
function Outline.closes(fence, line)
  if not line:find(fence.marker, 1, true) then
    return false
  end
  local indent, marker = line:match("^(%s*)(" .. fence.marker .. "+)%s*$")
  return marker ~= nil and #indent < fence.indent + 4
end

---Scans the new lines. Of the lines seen before, only the last may have changed.
---@param lines string[]
function Outline:extend(lines)
  for number = self.scanned + 1, #lines do
    local line = lines[number]
    local fence = self.fences[#self.fences]
    local fenced = fence ~= nil and not fence.last
    if not fenced and number > self.starts[#self.starts] and line:find("^%S") and not lines[number - 1]:find("%S") then
      self.starts[#self.starts + 1] = number
    end
    if number < #lines then
      if not fenced then
        self.fences[#self.fences + 1] = opening(line, number)
      elseif Outline.closes(fence, line) then
        fence.last = number
      end
      self.scanned = number
    end
  end
end

---@param line integer
---@return vantage.Fence? fence The fence that the line is inside of or closes.
function Outline:fence_around(line)
  for index = #self.fences, 1, -1 do
    local fence = self.fences[index]
    if fence.first < line then
      return line <= (fence.last or line) and fence or nil
    end
  end
end

return Outline
