-- Builds the part that shows each kind of entry and event in a transcript.
local chunks = require("vantage.ui.chunks")
local tool_parts = require("vantage.ui.stream.tool_parts")

local M = {}

local NOTICE = {
  info = { "· ", "VantageInfo" },
  warning = { "! ", "VantageWarning" },
  error = { "✗ ", "VantageError" },
}

---@param text string
---@return string[]
local function split(text)
  return vim.split(text, "\n", { plain = true })
end

---@param entry vantage.Entry
---@param kind string
---@param separator? string
---@return string
local function joined(entry, kind, separator)
  local texts = {}
  for _, block in ipairs(entry.content) do
    texts[#texts + 1] = block.type == kind and block.text or nil
  end
  return table.concat(texts, separator)
end

---@param text string
---@return vantage.Part
function M.answer(text)
  return { lines = split(text) }
end

---@param lines string[]
---@param first integer
---@param last integer
---@return vantage.Part? part Nil if these lines are all blank.
local function prose(lines, first, last)
  while first <= last and not lines[first]:find("%S") do
    first = first + 1
  end
  while first <= last and not lines[last]:find("%S") do
    last = last - 1
  end
  return first <= last and { lines = vim.list_slice(lines, first, last) } or nil
end

---Splits a whole answer into its prose and its tables.
---@param answer vantage.Part
---@return vantage.Part[] parts Only `answer` itself, if it has no table.
function M.with_tables(answer)
  local parts = {}
  local next_line = 1
  for _, found in ipairs(require("vantage.ui.stream.tables").find(answer.lines)) do
    parts[#parts + 1] = prose(answer.lines, next_line, found.first - 1)
    parts[#parts + 1] = { lines = {}, layout = found.layout }
    next_line = found.last + 1
  end
  parts[#parts + 1] = #parts == 0 and answer or prose(answer.lines, next_line, #answer.lines)
  return parts
end

---@param text string
---@return vantage.Part
function M.reasoning(text)
  return { head = { { "Thinking", "VantageMuted" } }, lines = split(text), group = "VantageMuted", fold = true }
end

---@param level string
---@param text string
---@return vantage.Part
function M.notice(level, text)
  local style = NOTICE[level] or NOTICE.info
  return { lines = split(style[1] .. text), group = style[2] }
end

---@param event vantage.Event
---@return vantage.Part
function M.retry(event)
  local seconds = math.ceil(event.wait_ms / 1000)
  local text = ("Retrying in %d s (attempt %d): %s"):format(seconds, event.attempt, event.error.detail)
  return vim.tbl_extend("error", M.notice("warning", text), { position = "first" })
end

---@param event vantage.Event
---@return vantage.Part
function M.approval(event)
  local title = { chunks.line(event.title, 200), "VantageWarning" }
  local head =
    { { "? ", "VantageWarning" }, title, { "  waits for ", "VantageMuted" }, { ":VantageAnswer", "VantageKey" } }
  return { head = head, lines = {}, compact = true }
end

---Shows a prompt that never reached the model.
---@param lines string[]
---@return vantage.Part
function M.unsent(lines)
  return { head = { { "Not sent", "VantageMuted" } }, rule = true, lines = lines, group = "VantageMuted" }
end

---Shows a prompt that waits for the current run.
---@param run { prompt: string, steers: boolean? }
---@return vantage.Part
function M.queued(run)
  local group = run.steers and "VantageBusy" or "VantageMuted"
  return {
    head = { { run.steers and "Steering" or "Queued", group } },
    aside = { run.steers and "· sent at the next step " or "· sent after this run ", group },
    rule = true,
    lines = split(run.prompt),
    group = group,
  }
end

---@type table<string, fun(entry: vantage.Entry, details: boolean?): vantage.Part[]>
local by_kind = {
  user = function(entry)
    local head = { { "You", "VantageUser" } }
    local text = joined(entry, "text", "\n\n")
    for _, block in ipairs(entry.content) do
      local label = block.label or block.name
      head[#head + 1] = label and { " · " .. chunks.line(label, 80), "VantageMuted" }
    end
    if text == "" and #head == 1 then
      return {}
    end
    return {
      { head = head, rule = true, lines = text ~= "" and split(text) or {}, prompt = entry },
      { head = { { "Vantage", "VantageAssistant" } }, rule = true, lines = {}, leads = true },
    }
  end,
  assistant = function(entry)
    local parts = {}
    local reasoning = joined(entry, "reasoning")
    local text = joined(entry, "text")
    parts[#parts + 1] = reasoning ~= "" and M.reasoning(reasoning) or nil
    return vim.list_extend(parts, text ~= "" and M.with_tables(M.answer(text)) or {})
  end,
  tool = function(entry, details)
    return { tool_parts.finished(entry, details) }
  end,
  notice = function(entry)
    return { M.notice(entry.level, entry.text) }
  end,
  compaction = function(entry)
    return { M.notice("info", entry.text) }
  end,
}

---@param entry vantage.Entry
---@param details? boolean Whether tool calls show their duration and result.
---@return vantage.Part[]
function M.entry(entry, details)
  return by_kind[entry.kind] and by_kind[entry.kind](entry, details) or {}
end

return M
