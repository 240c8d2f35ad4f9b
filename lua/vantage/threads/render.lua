-- Turns threads into lines of text, and writes such lines into a buffer.
local age = require("vantage.ui.age")
local chunks = require("vantage.ui.chunks")

local api = vim.api
local M = {}

local NAMESPACE = api.nvim_create_namespace("vantage.threads.text")
local SPEAKERS = { user = "You", model = "Model", other = "Someone else", notice = "Vantage" }
local SPEAKER_HIGHLIGHTS = { user = "VantageUser", model = "VantageAssistant", other = "VantageTitle" }

---The groups of threads, in the order in which lists show them.
M.GROUPS = {
  { name = "needs_you", label = "Needs you", highlight = "VantageThreadNeedsYou", link = "DiagnosticWarn" },
  { name = "answered", label = "Answered", highlight = "VantageThreadAnswered", link = "DiagnosticOk" },
  { name = "pending", label = "Pending", highlight = "VantageThreadPending", link = "DiagnosticHint" },
  { name = "working", label = "With the model", highlight = "VantageThreadWorking", link = "DiagnosticInfo" },
  { name = "notes", label = "Notes", highlight = "VantageThreadNote", link = "Comment" },
  { name = "closed", label = "Closed", highlight = "VantageThreadClosed", link = "NonText" },
}

---The position of each group in `GROUPS`, by its name.
M.RANK = {} ---@type table<string, integer>
for rank, group in ipairs(M.GROUPS) do
  M.RANK[group.name] = rank
  api.nvim_set_hl(0, group.highlight, { link = group.link, default = true })
end

---@class vantage.ThreadRow
---@field [1] string The text of one line.
---@field [2] string? Its highlight group.
---@field hunk? vantage.ThreadHunk The hunk that the line is part of.
---@field thread? vantage.Thread The thread that a row of a list stands for.

---@param thread vantage.Thread
---@return string group
function M.highlight(thread)
  return M.GROUPS[M.RANK[thread.group]].highlight
end

---@param status string
---@return string
function M.status(status)
  return status == "needs_answer" and "needs an answer" or status
end

---@param thread vantage.Thread
---@return string location Such as `src/main.lua:3-7`.
function M.location(thread)
  local lines = thread.line and ":" .. thread.line or ""
  if thread.line and thread.end_line > thread.line then
    lines = lines .. "-" .. thread.end_line
  end
  local version = thread.version and " at " .. thread.version.label or ""
  local stale = thread.stale and not thread.version and " [stale]" or ""
  return chunks.line((thread.path or "workspace") .. lines .. version .. stale)
end

---@param thread vantage.Thread
---@return string
function M.headline(thread)
  return ("#%s %s, %s · %s"):format(thread.id, thread.kind, M.status(thread.status), M.location(thread))
end

---@param rows vantage.ThreadRow[]
---@param text string
---@param highlight? string
function M.add_text(rows, text, highlight)
  for line in vim.gsplit(text, "\r?\n") do
    table.insert(rows, { chunks.printable(line), highlight })
  end
end

---@param rows vantage.ThreadRow[]
---@param heading string
---@param hunk vantage.ThreadHunk
local function add_diff(rows, heading, hunk)
  vim.list_extend(
    rows,
    { { "" }, { chunks.line(heading), "VantageMuted", hunk = hunk }, { "```diff", "VantageMuted" } }
  )
  for _, line in ipairs(hunk.removed) do
    table.insert(rows, { "-" .. chunks.printable(line), "Removed", hunk = hunk })
  end
  for _, line in ipairs(hunk.added) do
    table.insert(rows, { "+" .. chunks.printable(line), "Added", hunk = hunk })
  end
  table.insert(rows, { "```", "VantageMuted" })
end

---@param rows vantage.ThreadRow[]
---@param message vantage.ThreadMessage
local function add_message(rows, message)
  local parts = { message.author or SPEAKERS[message.role] }
  parts[#parts + 1] = message.outcome and M.status(message.outcome) or message.delivery
  parts[#parts + 1] = message.created_at and age(message.created_at)
  if #rows > 0 then
    table.insert(rows, { "" })
  end
  table.insert(rows, { chunks.line(table.concat(parts, " · ")), SPEAKER_HIGHLIGHTS[message.role] or "VantageWarning" })
  M.add_text(rows, message.text)
  for _, hunk in ipairs(message.hunks or {}) do
    add_diff(rows, ("%s:%d %s"):format(hunk.path, hunk.line, hunk.note or ""), hunk)
  end
end

---@param thread vantage.Thread
---@return vantage.ThreadRow[]
function M.rows(thread)
  local rows = {} ---@type vantage.ThreadRow[]
  local finding = thread.finding
  if finding then
    table.insert(rows, { chunks.line(finding.severity .. ": " .. finding.title), "VantageTitle" })
  end
  for line in vim.gsplit(thread.stale and thread.excerpt or "", "\n", { plain = true }) do
    if vim.startswith(line, ">") then
      table.insert(rows, { chunks.printable(line), "VantageMuted" })
    end
  end
  for _, message in ipairs(thread.messages) do
    add_message(rows, message)
  end
  if finding and finding.proof then
    vim.list_extend(rows, { { "" }, { "Proof", "VantageTitle" } })
    M.add_text(rows, finding.proof, "VantageMuted")
  end
  if finding and finding.fix then
    add_diff(rows, ("Suggested fix, at line %d"):format(finding.fix.line), finding.fix)
  end
  return rows
end

---Writes only the rows from the first one that differs, so that the cursor and the view above it stay.
---@param buf integer
---@param rows vantage.ThreadRow[]
---@param earlier vantage.ThreadRow[] The rows that the buffer has now.
function M.write(buf, rows, earlier)
  local same = 0
  while rows[same + 1] and earlier[same + 1] do
    local row = rows[same + 1]
    if row[1] ~= earlier[same + 1][1] or row[2] ~= earlier[same + 1][2] then
      break
    end
    same = same + 1
  end
  local lines = {}
  for index = same + 1, #rows do
    table.insert(lines, rows[index][1])
  end
  api.nvim_buf_clear_namespace(buf, NAMESPACE, same, -1)
  vim.bo[buf].modifiable = true
  api.nvim_buf_set_lines(buf, same, -1, false, lines)
  vim.bo[buf].modifiable = false
  for index = same + 1, #rows do
    local row = rows[index]
    if row[2] then
      api.nvim_buf_set_extmark(buf, NAMESPACE, index - 1, 0, { end_col = #row[1], hl_group = row[2] })
    end
  end
end

return M
