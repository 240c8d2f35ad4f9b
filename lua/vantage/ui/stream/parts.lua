-- How each thing in a conversation looks.
local chunks = require("vantage.ui.chunks")

local M = {}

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

---@param title string
---@param status string
---@param result? string
---@return vantage.Part
function M.tool(title, status, result)
  local icon = TOOL[status] or TOOL.running
  local head = { icon, { chunks.line(title, 200), "VantageMuted" } }
  if result and status ~= "ok" then
    local reason = chunks.line(result:sub(1, 1000):match("[^\n]*"):gsub("^Error: ", ""), 120)
    head[3] = { "  " .. status .. (reason ~= "" and ": " .. reason or ""), icon[2] }
  end
  return { head = head, lines = {}, compact = true }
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

---A prompt that the model has not seen.
---@param why string
---@param prompt string
---@return vantage.Part
function M.unsent(why, prompt)
  return { head = { { why, "VantageMuted" } }, rule = true, lines = split(prompt), group = "VantageMuted" }
end

---@type table<string, fun(entry: vantage.Entry): vantage.Part[]>
local by_kind = {
  user = function(entry)
    local head, text = { { "You", "VantageUser" } }, joined(entry, "text", "\n\n")
    for _, block in ipairs(entry.content) do
      local label = block.label or block.name
      head[#head + 1] = label and { " · " .. chunks.line(label, 80), "VantageMuted" }
    end
    if text == "" and #head == 1 then
      return {}
    end
    return {
      { head = head, rule = true, lines = text ~= "" and split(text) or {} },
      { head = { { "Vantage", "VantageAssistant" } }, rule = true, lines = {}, leads = true },
    }
  end,
  assistant = function(entry)
    local parts, reasoning, text = {}, joined(entry, "reasoning"), joined(entry, "text")
    parts[#parts + 1] = reasoning ~= "" and M.reasoning(reasoning) or nil
    parts[#parts + 1] = text ~= "" and M.answer(text) or nil
    return parts
  end,
  tool = function(entry)
    return { M.tool(entry.title, entry.status, entry.text) }
  end,
  notice = function(entry)
    return { M.notice(entry.level, entry.text) }
  end,
  compaction = function(entry)
    return { M.notice("info", entry.text) }
  end,
}

---@param entry vantage.Entry
---@return vantage.Part[]
function M.entry(entry)
  return by_kind[entry.kind] and by_kind[entry.kind](entry) or {}
end

return M
