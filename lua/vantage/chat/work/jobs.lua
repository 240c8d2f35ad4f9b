-- `:VantageJobs`: lists the workspace's background jobs, shows the output of one, and stops them.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local float = require("vantage.ui.float")
local keys = require("vantage.ui.keys")
local notify = require("vantage.ui.notify")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local MAX_WIDTH = 120
---An open float fetches its content this often.
local REFRESH_MS = 500

---@class vantage.Job
---@field id integer
---@field session string
---@field command string
---@field status "running"|"exited"|"stopped"
---@field exit_code? integer
---@field output? string

---@class vantage.JobsView
---@field request vantage.Request
---@field bindings vantage.Binding[]
---@field render fun(body: table, width: integer): string, string[] Returns the title and the lines.
---@field follows? boolean The cursor stays on the last line while the text grows.

---@param job vantage.Job
---@return string
local function status_of(job)
  return job.status == "exited" and "exit " .. job.exit_code or job.status
end

---@param job vantage.Job
---@return string
local function route_of(job)
  return ("/v1/sessions/%s/jobs/%d"):format(job.session, job.id)
end

---@param job vantage.Job?
local function stop(job)
  if job then
    client.request({ method = "POST", path = route_of(job) .. "/stop" }, notify.if_problem)
  end
end

local function close()
  api.nvim_win_close(0, true)
end

---@param view vantage.JobsView
---@param first table The first response.
local function show_and_refresh(view, first)
  local buf = window.scratch("wipe")
  local bindings = vim.list_extend(vim.list_slice(view.bindings), { { keys = "q", label = "close", action = close } })
  local body = first
  local win ---@type integer
  local function draw()
    local title, lines = view.render(body, api.nvim_win_get_width(win))
    local is_at_end = api.nvim_win_get_cursor(win)[1] == api.nvim_buf_line_count(buf)
    if not vim.deep_equal(lines, api.nvim_buf_get_lines(buf, 0, -1, false)) then
      vim.bo[buf].modifiable = true
      api.nvim_buf_set_lines(buf, 0, -1, false, lines)
    end
    vim.bo[buf].modifiable = false
    float.label(win, title, bindings)
    window.fit(win, 1, float.max_height())
    if view.follows and is_at_end then
      api.nvim_win_set_cursor(win, { #lines, 0 })
    end
  end
  local function refresh()
    client.request_passively(view.request, function(problem, newer)
      if not problem and api.nvim_win_is_valid(win) and api.nvim_buf_is_valid(buf) then
        body = newer
        draw()
        vim.defer_fn(refresh, REFRESH_MS)
      end
    end)
  end
  vim.cmd.stopinsert()
  win = float.open(buf, MAX_WIDTH, draw)
  window.set_prose_options(win, { conceallevel = 0, foldcolumn = "0", cursorline = not view.follows })
  keys.bind(buf, bindings)
  draw()
  vim.bo[buf].filetype = "vantage-jobs"
  vim.defer_fn(refresh, REFRESH_MS)
end

---@param job vantage.Job
local function show_output(job)
  local function stop_this()
    stop(job)
  end
  ---@type vantage.JobsView
  local view = {
    request = { method = "GET", path = route_of(job) },
    bindings = { { keys = "x", label = "stop", action = stop_this } },
    follows = true,
    render = function(now)
      local output = now.output == "" and "No output." or now.output:gsub("\n$", "")
      return ("Job %d, %s: %s"):format(now.id, status_of(now), now.command), vim.split(output, "\n", { plain = true })
    end,
  }
  client.request(view.request, function(problem, body)
    if problem then
      return notify.error(problem.detail)
    end
    show_and_refresh(view, body)
  end)
end

function M.show()
  local chat = require("vantage.chat").current()
  local jobs = {} ---@type vantage.Job[]
  local function open_output()
    local job = jobs[vim.fn.line(".")]
    if job then
      close()
      show_output(job)
    end
  end
  local function stop_at_cursor()
    stop(jobs[vim.fn.line(".")])
  end
  ---@type vantage.JobsView
  local view = {
    request = { method = "GET", path = "/v1/jobs", query = { workspace = chat:root() } },
    bindings = {
      { keys = "<CR>", label = "output", action = open_output },
      { keys = "x", label = "stop", action = stop_at_cursor },
    },
    render = function(list, width)
      jobs = list.items
      local lines = vim.tbl_map(function(job)
        local owner = job.session == chat.conversation.session and "" or "(another chat) "
        local start = ("%-2d %-8s %s"):format(job.id, status_of(job), owner)
        return start .. chunks.line(job.command, math.max(width - #start, 10))
      end, jobs)
      return "Jobs", #lines > 0 and lines or { "There are no jobs." }
    end,
  }
  client.request(view.request, function(problem, list)
    if problem then
      return notify.error(problem.detail)
    elseif #list.items == 0 then
      return notify.info("This workspace has no background jobs.")
    end
    show_and_refresh(view, list)
  end)
end

return M
