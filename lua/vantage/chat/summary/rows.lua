-- The rows below the transcript of a chat: what the last run did, and what still waits for the user.
-- To add rows, add a function to `SECTIONS`.
local chunks = require("vantage.ui.chunks")
local config = require("vantage.config")
local keymaps = require("vantage.chat.keymaps")
local keys = require("vantage.ui.keys")
local window = require("vantage.ui.window")

local M = {}

local COMMAND_CELLS = 30

---Returns a section's rows. `summary` is nil if the last run called no tool and no hunk is pending.
---@alias vantage.SummarySection fun(chat: vantage.Chat, summary: vantage.RunSummary?): vantage.Row[]

local ENDINGS = {
  completed = { "Done", "VantageOk" },
  cancelled = { "Stopped", "VantageMuted" },
  failed = { "Failed", "VantageError" },
  interrupted = { "Interrupted", "VantageWarning" },
}

---Makes a row of text that is followed by keys of the chat. The key `open` on the row does what the first key does.
---@param chat vantage.Chat
---@param text vantage.Chunk
---@param hints [string, string][] The name of each key in `ui.chat.keymaps`, and its label.
---@return vantage.Row
local function row_with_keys(chat, text, hints)
  local bindings = vim.tbl_map(function(hint)
    return { keys = config.ui.chat.keymaps[hint[1]], label = hint[2] }
  end, hints)
  local function action()
    keymaps[hints[1][1]].run(chat)
  end
  return vim.list_extend({ text, wraps = true, action = action }, keys.hints(bindings, math.huge))
end

---@type vantage.SummarySection
local function totals(_, summary)
  if not summary then
    return {}
  end
  local row = { ENDINGS[summary.status] or { "Last run", "VantageMuted" } }
  if summary.labels.files then
    table.insert(row, { " · " .. summary.labels.files, "VantageMuted" })
    require("vantage.ui.stream.changed_files").add_counts(row, summary.changes.lines)
  end
  for _, name in ipairs({ "time", "cost" }) do
    row[#row + 1] = summary.labels[name] and { " · " .. summary.labels[name], "VantageMuted" }
  end
  return { row }
end

---On a short screen, this list would push the answer out of view.
---@type vantage.SummarySection
local function files(_, summary)
  if not summary or window.is_screen_short() then
    return {}
  end
  return require("vantage.ui.stream.changed_files").rows(summary.changes, "")
end

---@type vantage.SummarySection
local function hunks(chat, summary)
  if not summary or not (summary.labels.pending or summary.labels.files) then
    return {}
  elseif not summary.labels.pending then
    local row = row_with_keys(chat, { "No hunk is pending ", "VantageMuted" }, { { "undo", "undo" } })
    row.action = nil
    return { row }
  end
  local hints = { { "review", "review" }, { "accept_all", "accept all" }, { "undo", "undo" } }
  return { row_with_keys(chat, { summary.labels.pending .. " ", "VantageWarning" }, hints) }
end

---@type vantage.SummarySection
local function plan(chat)
  if not chat.conversation.reminders.has_plan then
    return {}
  end
  local hints = { { "edit_plan", "edit" }, { "approve_plan", "approve" } }
  return { row_with_keys(chat, { "The plan waits for approval ", "VantageWarning" }, hints) }
end

---@type vantage.SummarySection
local function jobs(chat)
  local running = chat.conversation.reminders.running_jobs
  if #running == 0 then
    return {}
  end
  local text = #running == 1 and "Job running: " .. chunks.line(running[1].command, COMMAND_CELLS)
    or #running .. " jobs running"
  return { row_with_keys(chat, { text .. " ", "VantageBusy" }, { { "jobs", "show or stop" } }) }
end

---@type vantage.SummarySection
local function failed_jobs(chat)
  return vim.tbl_map(function(job)
    local command = chunks.line(job.command, COMMAND_CELLS)
    local text = ("✗ Job %d failed with exit code %d: %s "):format(job.id, job.exit_code, command)
    return row_with_keys(chat, { text, "VantageError" }, { { "jobs", "show" } })
  end, chat.conversation.reminders.failed_jobs)
end

---@type vantage.SummarySection[]
local SECTIONS = { totals, files, hunks, plan, jobs, failed_jobs }
---@type vantage.SummarySection[]
local SECTIONS_DURING_A_RUN = { jobs, failed_jobs }

---@param chat vantage.Chat
---@return vantage.Row[]
function M.of(chat)
  local rows = {}
  for _, section in ipairs(chat.conversation:is_busy() and SECTIONS_DURING_A_RUN or SECTIONS) do
    vim.list_extend(rows, section(chat, chat.conversation.summary.latest))
  end
  return rows
end

return M
