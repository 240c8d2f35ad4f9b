-- Builds the part that shows each kind of entry and event in a transcript.
local chunks = require("vantage.ui.chunks")

local M = {}

local TITLE_CELLS = 200
local SHORT_TITLE_BYTES = 28
local LINE_BYTES = 500
---How many lines of a tool's output are shown while it runs, and how many from each end of its result.
local LIVE_LINES = 6
local RESULT_LINES = 50

local TOOL = {
  running = { "○ ", "VantageBusy" },
  ok = { "✓ ", "VantageOk" },
  failed = { "✗ ", "VantageError" },
  denied = { "✗ ", "VantageWarning" },
  cancelled = { "✗ ", "VantageMuted" },
}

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

---@param text string
---@return vantage.Part
function M.reasoning(text)
  return { head = { { "Thinking", "VantageMuted" } }, lines = split(text), group = "VantageMuted", fold = true }
end

---@param text string A program's output.
---@param head integer How many of its first lines to keep.
---@param tail integer How many of its last lines to keep.
---@return string[]
local function excerpt(text, head, tail)
  local all = split((text:gsub("\27%[[%d;?]*%a", ""):gsub("\r+\n", "\n"):gsub("\n$", "")))
  local lines = {}
  for number, line in ipairs(text ~= "" and all or {}) do
    if number <= head or number > #all - tail then
      lines[#lines + 1] = "  "
        .. (#line > LINE_BYTES and line:sub(1, LINE_BYTES + vim.str_utf_end(line, LINE_BYTES)) .. "…" or line)
    elseif number == head + 1 and head > 0 then
      lines[#lines + 1] = ("  … %d more lines"):format(#all - head - tail)
    end
  end
  return lines
end

---@param title string
---@param status string
---@return vantage.Chunk[]
local function tool_head(title, status)
  return { TOOL[status] or TOOL.running, { chunks.line(title:sub(1, 1000), TITLE_CELLS), "VantageMuted" } }
end

---@param title string
---@param output? string The end of the tool's output so far.
---@return vantage.Part
function M.running_tool(title, output)
  local lines = excerpt(output or "", 0, LIVE_LINES)
  return { head = tool_head(title, "running"), lines = lines, group = "VantageMuted", compact = true }
end

---@param entry vantage.Entry
---@param details boolean? Adds the call's duration, and a fold with its result.
---@return vantage.Part
local function tool(entry, details)
  local head = tool_head(entry.title, entry.status)
  local lines = {}
  local aside
  if details then
    local ms = entry.duration_ms
    aside = { ms < 1000 and (" %d ms "):format(ms) or (" %.1f s "):format(ms / 1000), "VantageMuted" }
    -- A long title is repeated in the fold, because the head has one line and the duration may cover its end.
    lines = (#entry.title > SHORT_TITLE_BYTES or entry.title:find("\n"))
        and excerpt(entry.title .. "\n\n", RESULT_LINES, 1)
      or {}
    vim.list_extend(lines, excerpt(entry.text, RESULT_LINES, RESULT_LINES))
  end
  if entry.status ~= "ok" then
    local reason = chunks.line(entry.text:sub(1, 1000):match("[^\n]*"):gsub("^Error: ", ""), 120)
    head[3] = { "  " .. entry.status .. (reason ~= "" and ": " .. reason or ""), head[1][2] }
  end
  return { head = head, aside = aside, lines = lines, group = "VantageMuted", fold = #lines > 0, compact = true }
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
  return M.notice("warning", ("Retrying in %d s (attempt %d): %s"):format(seconds, event.attempt, event.error.detail))
end

---@param event vantage.Event
---@return vantage.Part
function M.approval(event)
  local title = { chunks.line(event.title, 200), "VantageWarning" }
  local head =
    { { "? ", "VantageWarning" }, title, { "  waits for ", "VantageMuted" }, { ":VantageAnswer", "VantageKey" } }
  return { head = head, lines = {}, compact = true }
end

---Shows a prompt that the model has not seen.
---@param why string
---@param prompt string
---@return vantage.Part
function M.unsent(why, prompt)
  return { head = { { why, "VantageMuted" } }, rule = true, lines = split(prompt), group = "VantageMuted" }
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
    parts[#parts + 1] = text ~= "" and M.answer(text) or nil
    return parts
  end,
  tool = function(entry, details)
    return { tool(entry, details) }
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
