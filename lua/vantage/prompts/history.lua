-- Records and loads the prompt history, which the daemon stores. A failure to record is never shown to the user.
local Queue = require("vantage.daemon.queue")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

local TIMEOUT_MS = 3000
local EXIT_TIMEOUT_MS = 1000

---@class vantage.HistoryEntry
---@field kind string
---@field text string
---@field timestamp integer
---@field workspaceRoot string
---@field filePath? string
---@field submitted boolean False for a draft.

---@class vantage.NewHistoryEntry
---@field kind string
---@field text string
---@field place vantage.Place
---@field path? string
---@field draft? boolean

---Counts this Neovim's changes to the history, so that a cached copy can tell when it is stale.
M.revision = 0

---The queue makes a read see everything that was recorded before it.
local queue = Queue.new()

---@param request vantage.Request
---@param done fun(problem: vantage.Problem?, body: any)
local function enqueue(request, done)
  M.revision = M.revision + (request.method == "GET" and 0 or 1)
  queue:request(request, done)
end

-- On exit, Neovim first unloads the buffers, which records their drafts. This waits until those are stored.
vim.api.nvim_create_autocmd("VimLeave", {
  group = vim.api.nvim_create_augroup("vantage.history", {}),
  callback = function()
    vim.wait(EXIT_TIMEOUT_MS, function()
      return not vim.iter(queue.waiting):any(function(waiting)
        return waiting.request.method == "POST"
      end)
    end, 1)
  end,
})

---@return boolean? enabled Nil if the daemon's settings decide.
function M.enabled()
  return vim.tbl_get(config.setup, "history", "enabled")
end

---@param recording vantage.NewHistoryEntry
function M.record(recording)
  if M.enabled() ~= false and recording.text:find("%S") then
    local body = { kind = recording.kind, text = recording.text, path = recording.path, draft = recording.draft }
    body.setup = config.setup
    body.env = vim.fn.environ()
    enqueue({ method = "POST", path = "/v1/history", query = recording.place, body = body }, function() end)
  end
end

---@param place { workspace?: string, cwd?: string } An empty table means every workspace.
---@param done fun(entries: vantage.HistoryEntry[]?, problem: vantage.Problem?) Both arguments are nil if history is
---off.
function M.load(place, done)
  if M.enabled() == false then
    return done()
  end
  local query = vim.tbl_extend("error", place, { enabled = M.enabled() })
  enqueue({ method = "GET", path = "/v1/history", query = query }, function(problem, history)
    if problem or not history.enabled then
      return done(nil, problem)
    end
    for _, entry in ipairs(history.items) do
      entry.workspaceRoot = entry.workspace
      entry.filePath = entry.path
      entry.workspace = nil
      entry.path = nil
    end
    done(history.items)
  end)
end

---Returns past prompts, newest first. It waits up to three seconds for the daemon.
---@param opts { workspace?: string } Every workspace by default.
---@return vantage.HistoryEntry[]
function M.entries(opts)
  local workspace = opts.workspace
  local found ---@type vantage.HistoryEntry[]?
  M.load({ workspace = workspace and vim.fs.abspath(workspace) }, function(entries)
    found = entries or {}
  end)
  vim.wait(TIMEOUT_MS, function()
    return found ~= nil
  end, 1)
  return found or {}
end

---@param request vantage.Request
---@param outcome fun(body: any): string
local function change(request, outcome)
  enqueue(request, function(problem, body)
    if problem then
      return notify.error(problem.detail)
    end
    notify.info(outcome(body))
  end)
end

---@param all boolean True clears every workspace's history, and false only this workspace's.
local function clear(all)
  local path = all and "/v1/history/clear-all" or "/v1/history/clear"
  local query = not all and scope.place() or nil
  change({ method = "POST", path = path, query = query }, function(cleared)
    return ("Erased %d prompt(s) from %s history."):format(cleared.removed, all and "the" or "this workspace's")
  end)
end

function M.clear_workspace()
  clear(false)
end

function M.clear_all()
  clear(true)
end

---@param opts vantage.Args `args` is an NDJSON file. If it is empty, `history.path` is read.
function M.import(opts)
  local file = opts.args ~= "" and opts.args or nil
  local body = { path = file and vim.fs.abspath(file), editor_state = vim.fn.stdpath("state"), setup = config.setup }
  change({ method = "POST", path = "/v1/history/import", body = body }, function(imported)
    return imported.summary
  end)
end

return M
