-- Builds the parts that show a tool call: while the model writes it, while it runs, and when it has ended.
local chunks = require("vantage.ui.chunks")
local window = require("vantage.ui.window")

local M = {}

local TITLE_CELLS = 200
---A title up to this size is seldom cut. The same holds for a short reason beside it.
local SHORT_BYTES = 28
local LINE_BYTES = 500
---How many lines of a command's output stay in view.
local TAIL_LINES = 6
local SHORT_SCREEN_TAIL_LINES = 4
local OWN_COMMAND_LINES = 20
---How many lines from each end of a result are in its fold.
local RESULT_LINES = 50

local SIGNS = {
  running = { "○ ", "VantageBusy" },
  ok = { "✓ ", "VantageOk" },
  job = { "→ ", "VantageMuted" },
  failed = { "✗ ", "VantageError" },
  denied = { "✗ ", "VantageWarning" },
  cancelled = { "✗ ", "VantageMuted" },
}

---@param text string A program's output.
---@param head integer How many of its first lines to keep.
---@param tail integer How many of its last lines to keep.
---@return string[]
local function excerpt(text, head, tail)
  local all = vim.split(text:gsub("\27%[[%d;?]*%a", ""):gsub("\r+\n", "\n"):gsub("\n$", ""), "\n", { plain = true })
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

---@param output string
---@param count? integer
---@return vantage.Row[] rows The last lines that are not blank.
local function tail_rows(output, count)
  local lines = vim.tbl_filter(function(line)
    return line:find("%S") ~= nil
  end, excerpt(output, 0, RESULT_LINES))
  count = count or window.is_screen_short() and SHORT_SCREEN_TAIL_LINES or TAIL_LINES
  return vim.tbl_map(function(line)
    return { { chunks.printable(line), "VantageMuted" } }
  end, vim.list_slice(lines, math.max(1, #lines - count + 1)))
end

---@param title string
---@param status string
---@return vantage.Row
local function head_row(title, status)
  return { SIGNS[status] or SIGNS.running, { chunks.line(title:sub(1, 1000), TITLE_CELLS), "VantageMuted" } }
end

---@param calls vantage.PreparingCall[]
---@return vantage.Part
function M.preparing(calls)
  local rows = {}
  for index, call in ipairs(calls) do
    local size = call.lines > 1 and ("%d lines"):format(call.lines) or ("%d bytes"):format(call.bytes)
    rows[index] = head_row(call.title, "running")
    table.insert(rows[index], { "  " .. size .. (index == #calls and " so far" or ""), "VantageBusy" })
  end
  return { lines = {}, rows = rows, compact = true, position = "first" }
end

---@param title string
---@param output? string The end of the tool's output so far.
---@return vantage.Part
function M.running(title, output)
  return { head = head_row(title, "running"), lines = {}, rows = tail_rows(output or ""), compact = true }
end

---@param title string
---@return vantage.Part
function M.hook(title)
  return { head = head_row(title, "running"), lines = {}, compact = true, position = "first" }
end

---Says why a call did not succeed. A long reason gets a row of its own, and a command keeps its last lines in view.
---@param part vantage.Part
---@param entry vantage.Entry
local function add_failure(part, entry)
  local head = part.head --[[@as vantage.Row]]
  local first_line, rest = entry.text:match("^([^\n]*)\n?(.*)$")
  local reason = chunks.line(first_line:sub(1, 1000):gsub("^Error: ", ""), TITLE_CELLS)
  local is_short = reason ~= "" and #reason <= SHORT_BYTES
  head[#head + 1] = { "  " .. entry.status .. (is_short and ": " .. reason or ""), head[1][2] }
  if not is_short and reason ~= "" and entry.status ~= "cancelled" then
    table.insert(part.rows, { { "  " .. reason, head[1][2] } })
  end
  if entry.name == "bash" then
    vim.list_extend(part.rows, tail_rows(rest))
  elseif vim.endswith(first_line, ":") then
    -- The reason announces the lines after it.
    vim.list_extend(part.rows, vim.list_slice(tail_rows(rest, RESULT_LINES), 1, SHORT_SCREEN_TAIL_LINES))
  end
end

---Adds the call's duration, a fold with its result, and what it has changed.
---@param part vantage.Part
---@param entry vantage.Entry
local function add_details(part, entry)
  local ms = entry.duration_ms
  part.aside = { ms < 1000 and (" %d ms "):format(ms) or (" %.1f s "):format(ms / 1000), "VantageMuted" }
  -- A long title is repeated in the fold, because the head may be cut.
  if #entry.title > SHORT_BYTES or entry.title:find("\n") then
    part.lines = excerpt(entry.title .. "\n\n", RESULT_LINES, 1)
  end
  vim.list_extend(part.lines, excerpt(entry.text, RESULT_LINES, RESULT_LINES))
  part.fold = #part.lines > 0
  -- The user's own command has its run's id. They have run it to see its output.
  if entry.call == entry.run and entry.status == "ok" then
    part.rows = tail_rows(entry.text, OWN_COMMAND_LINES)
  end
  if entry.changes then
    local changed_files = require("vantage.ui.stream.changed_files")
    changed_files.add_counts(part.head, entry.changes.lines).target = changed_files.target(entry.changes.files[1])
    vim.list_extend(part.rows, changed_files.rows(entry.changes, entry.title))
  elseif entry.name == "ask_user" and entry.status == "ok" then
    part.rows = tail_rows((entry.text:match("^[^\n]*"):gsub("^The user", "You")))
  end
end

---@param entry vantage.Entry
---@param details boolean?
---@return vantage.Part
function M.finished(entry, details)
  -- A job gets no tick, since it may still fail.
  local is_job = entry.name == "bash" and entry.status == "ok" and entry.text:find("^Started as job %d") ~= nil
  local part = {
    head = head_row(entry.title, is_job and "job" or entry.status),
    lines = {},
    rows = {},
    group = "VantageMuted",
    compact = true,
  }
  if entry.status ~= "ok" then
    add_failure(part, entry)
  end
  if details then
    add_details(part, entry)
  end
  return part
end

return M
