-- What the board's keys do to a conversation.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local runs = require("vantage.daemon.runs")

local M = {}

---Returns a request's callback, which shows a problem or passes the answer on.
---@param on_answer fun(body: any)
---@return fun(problem: vantage.Problem?, answer: any)
local function unless_refused(on_answer)
  return function(problem, answer)
    if problem then
      return notify.error(problem.detail)
    end
    vim.schedule_wrap(on_answer)(answer)
  end
end

---Sends a request about a session once. `on_answer` runs outside the socket's message handler.
---@param session string
---@param action string The last part of the route.
---@param body table?
---@param on_answer fun(body: any)
local function post(session, action, body, on_answer)
  local request = { method = "POST", path = ("/v1/sessions/%s/%s"):format(session, action), body = body }
  client.request_once(request, unless_refused(on_answer))
end

---@param path string
---@param on_answer fun(body: any)
local function get(path, on_answer)
  client.request({ method = "GET", path = path }, unless_refused(on_answer))
end

---@param session string
---@param options { all: boolean?, remove: boolean? }
function M.apply_session(session, options)
  post(session, "apply", { all = options.all == true, remove = options.remove == true }, function(applied)
    local count = #applied.files
    local lines = { "There was nothing to apply." }
    if applied.run then
      runs.remember_edit({ session = session, run = applied.run, is_shared = true })
      local files = count == 1 and chunks.line(vim.fs.basename(applied.files[1])) or count .. " files"
      lines = { ("Applied the changes to %s. See :VantageChanges."):format(files) }
    end
    notify.info(table.concat(vim.list_extend(lines, applied.notes), "\n"))
  end)
end

---@param row vantage.BoardRow
function M.open(row)
  require("vantage.chat").resume(row):focus()
end

---@param row vantage.BoardRow
function M.answer(row)
  if not row.approvals[1] then
    return notify.info("This conversation waits for no answer.")
  end
  require("vantage.approvals").show_in_full(row.approvals[1])
end

---@param row vantage.BoardRow
function M.cancel(row)
  runs.cancel(row.id, nil, notify.if_problem)
end

---@param row vantage.BoardRow
function M.apply(row)
  M.apply_session(row.id, {})
end

---@param row vantage.BoardRow
function M.apply_and_remove(row)
  M.apply_session(row.id, { remove = true })
end

---@param row vantage.BoardRow
function M.discard(row)
  post(row.id, "discard", nil, function()
    notify.info("The worktree is removed. `u` on the board brings it back.")
  end)
end

---@param row vantage.BoardRow
function M.restore(row)
  post(row.id, "restore", nil, function(worktree)
    notify.info(vim.trim("The worktree is back. " .. (worktree.note or "")))
  end)
end

---@param row vantage.BoardRow
function M.hand_back(row)
  post(row.id, "hand-back", { env = vim.fn.environ(), setup = config.setup }, function(handed)
    notify.info(handed.run and "The model is resolving the conflicts." or "The worktree has your changes now.")
  end)
end

---@param row vantage.BoardRow
function M.commit(row)
  vim.ui.input({ prompt = "New branch: " }, function(branch)
    if branch and vim.trim(branch) ~= "" then
      post(row.id, "commit", { branch = vim.trim(branch), env = vim.fn.environ() }, function(committed)
        notify.info("Committed to the branch " .. chunks.line(committed.branch))
      end)
    end
  end)
end

---@param row vantage.BoardRow
function M.diff(row)
  get("/v1/sessions/" .. row.id .. "/diff", function(diff)
    if diff.stops[1] then
      return require("vantage.explain.tour").open(diff)
    elseif diff.files[1] then
      return notify.info("No line has changed. These files have: " .. chunks.line(table.concat(diff.files, ", "), 200))
    end
    notify.info("The worktree has no changes to apply.")
  end)
end

---@param row vantage.BoardRow
function M.review(row)
  if not row.worktree then
    return notify.info("This conversation has no worktree.")
  end
  require("vantage.review").start({ args = "", place = { workspace = row.workspace, cwd = row.workspace } })
end

---@param row vantage.BoardRow
function M.compare(row)
  local attempt = row.worktree and row.worktree.attempt
  if not attempt then
    return notify.info("This conversation is not one of several attempts.")
  end
  get("/v1/best-of/" .. attempt.group, function(group)
    local lines = vim.tbl_map(function(line)
      return { line }
    end, group.table)
    local choices = {} ---@type vantage.DialogChoice[]
    for _, other in ipairs(group.attempts) do
      local function take()
        M.apply_session(other.session, { remove = true })
      end
      if other.number <= 9 then
        table.insert(choices, { keys = tostring(other.number), label = "take", action = take })
      end
    end
    local opts = { title = "Attempts, best first", filetype = "vantage_attempts", lines = lines, choices = choices }
    require("vantage.ui.dialog").open(opts)
  end)
end

return M
