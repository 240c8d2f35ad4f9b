-- The daemon's routes for threads. Each function tells the user about a problem itself.
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")

local M = {}

---@class vantage.Thread
---@field id string
---@field kind "question"|"request"|"annotation"|"finding"|"comment"
---@field status string
---@field group "needs_you"|"answered"|"pending"|"working"|"notes"|"closed"
---@field title string
---@field root string The workspace's root. The plugin adds this field.
---@field path? string Relative to `root`.
---@field line? integer
---@field end_line? integer
---@field stale boolean
---@field excerpt? string
---@field version? vantage.Version
---@field finding? { id: string, severity: string, title: string, fix?: vantage.ThreadHunk, proof?: string }
---@field session? string
---@field run? string
---@field messages vantage.ThreadMessage[]

---@class vantage.ThreadMessage
---@field role "user"|"model"|"other"|"notice"
---@field text string
---@field author? string
---@field created_at? string
---@field run? string
---@field delivery? "queued"|"sent"
---@field outcome? string
---@field hunks? vantage.ThreadHunk[]

---@alias vantage.ThreadHunk { path: string?, line: integer, removed: string[], added: string[], note: string? }

---@param path string A file, which may not exist.
---@return vantage.Place
function M.place_of(path)
  local cwd = vim.fn.getcwd()
  local folder = vim.iter(vim.fs.parents(path)):find(function(parent)
    return vim.fn.isdirectory(parent) == 1
  end)
  return { workspace = folder or cwd, cwd = cwd }
end

---@param query table<string, string> A place, and optionally a `path`.
---@param on_listed fun(threads: vantage.Thread[], root: string)
---@param in_background? boolean Starts no daemon, and shows no problem.
---@return fun() stop
function M.list(query, on_listed, in_background)
  local send = in_background and client.request_passively or client.request
  return send({ method = "GET", path = "/v1/threads", query = query }, function(problem, list)
    if problem and in_background then
      return
    elseif problem then
      return notify.error(problem.detail)
    end
    for _, thread in ipairs(list.items) do
      thread.root = list.root
    end
    on_listed(list.items, list.root)
  end)
end

---@param place vantage.Place
---@param id string
---@param use fun(thread: vantage.Thread)
function M.find(place, id, use)
  M.list(place, function(list)
    local thread = vim.iter(list):find(function(it)
      return it.id == id
    end)
    if not thread then
      return notify.error(("This workspace has no thread %s. :VantageSidebar lists them."):format(id))
    end
    use(thread)
  end)
end

---Adds what the daemon needs to run a model.
---@param body table
---@return table
function M.with_run_options(body)
  local args =
    { lens = require("vantage.prompts.lens").get(), adjacent = require("vantage.prompts.fork_source").choice() }
  return vim.tbl_extend(
    "error",
    body,
    { setup = config.setup, env = vim.fn.environ(), args = next(args) and args or nil }
  )
end

---@param thread vantage.Thread
---@param action string The last part of the route.
---@param body? table
---@param on_done? fun(changed: vantage.Thread)
function M.act(thread, action, body, on_done)
  local path = ("/v1/threads/%s/%s"):format(thread.id, action)
  client.request_once({ method = "POST", path = path, body = body }, function(problem, changed)
    if problem then
      return notify.error(problem.detail .. (body and body.text ~= "" and " :VantageHistory has your text." or ""))
    end
    changed.root = thread.root
    if on_done then
      on_done(changed)
    end
  end)
end

---@param place vantage.Place
---@param new table The body of `POST /v1/threads`.
---@param on_done fun(thread: vantage.Thread?) Gets nil after a problem.
function M.create(place, new, on_done)
  local request = { method = "POST", path = "/v1/threads", query = place, body = M.with_run_options(new) }
  client.request_once(request, function(problem, thread)
    notify.if_problem(problem)
    on_done(not problem and thread or nil)
  end)
end

return M
