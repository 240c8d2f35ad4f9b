-- Turns the board's conversations into lines.
local age = require("vantage.ui.age")
local chunks = require("vantage.ui.chunks")

local M = { LINES_EACH = 2 }

local STATE_CELLS = 9
local GROUPS = {
  waiting = "VantageWarning",
  running = "VantageBusy",
  unread = "VantageOk",
  failed = "VantageError",
  idle = "VantageMuted",
}

---@class vantage.Worktree
---@field path string
---@field origin string
---@field attempt? { group: string }

---@class vantage.BoardRow: vantage.Session
---@field state "waiting"|"running"|"unread"|"failed"|"idle"
---@field step string
---@field labels string[]
---@field approvals vantage.Approval[]
---@field worktree? vantage.Worktree

---@param row vantage.BoardRow
---@param width integer
---@return vantage.Chunk[]
local function heading(row, width)
  local project = vim.fs.basename(row.worktree and row.worktree.origin or row.workspace)
  local place = (" · %s · %s"):format(chunks.line(project, 24), age(row.updated_at))
  local room = math.max(width - STATE_CELLS - vim.api.nvim_strwidth(place), 10)
  return {
    { row.state .. (" "):rep(STATE_CELLS - #row.state), GROUPS[row.state] or "VantageMuted" },
    { row.title ~= "" and chunks.line(row.title, room) or "(no prompt yet)", "VantageTitle" },
    { place, "VantageMuted" },
  }
end

---@param row vantage.BoardRow
---@param width integer
---@return vantage.Chunk[]
local function details(row, width)
  local parts = vim.list_extend(vim.list_slice(row.labels), { row.step ~= "" and row.step or nil })
  local text = chunks.line(table.concat(parts, " · "), math.max(width - STATE_CELLS, 10))
  return { { (" "):rep(STATE_CELLS) .. text, "VantageMuted" } }
end

---@param items vantage.BoardRow[]? Nil until the daemon has answered.
---@param width integer
---@return vantage.Chunk[][]
function M.of(items, width)
  local lines = {}
  for _, row in ipairs(items or {}) do
    vim.list_extend(lines, { heading(row, width), details(row, width) })
  end
  return lines[1] and lines or { { { items and "There are no conversations." or "Loading…", "VantageMuted" } } }
end

return M
