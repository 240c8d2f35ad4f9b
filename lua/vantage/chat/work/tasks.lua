-- `:VantageTasks`: lists the chat's sub-agents, and opens their conversations.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local LINES_PER_TASK = 2
local SIGNS =
  { working = { "○", "VantageBusy" }, completed = { "✓", "VantageOk" }, failed = { "✗", "VantageError" } }

---@param task vantage.Task
---@return string
local function describe_progress(task)
  local facts = { task.status or "working", task.calls .. (task.calls == 1 and " call" or " calls") }
  facts[#facts + 1] = task.cost and ("$%.3f"):format(task.cost)
  facts[#facts + 1] = not task.status and task.doing ~= "" and chunks.line(task.doing, 60) or nil
  return table.concat(facts, " · ")
end

---@param progress vantage.Progress
---@return vantage.ProgressView
local function make(progress)
  local buf = window.scratch("wipe")
  local namespace = api.nvim_create_namespace("vantage.tasks")
  local function fill()
    local lines = {}
    local groups = {}
    for _, task in ipairs(progress.tasks) do
      local sign = SIGNS[task.status or "working"] or { "✗", "VantageMuted" }
      vim.list_extend(
        lines,
        { chunks.line(("%s %s: %s"):format(sign[1], task.agent, task.title)), "  " .. describe_progress(task) }
      )
      vim.list_extend(groups, { sign[2], "VantageMuted" })
    end
    vim.bo[buf].modifiable = true
    api.nvim_buf_set_lines(
      buf,
      0,
      -1,
      false,
      lines[1] and lines or { "No sub-agent has worked for this conversation." }
    )
    vim.bo[buf].modifiable = false
    api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
    for row, group in ipairs(groups) do
      api.nvim_buf_set_extmark(buf, namespace, row - 1, 0, { end_col = #lines[row], hl_group = group })
    end
  end
  local function open()
    local task = progress.tasks[math.ceil(vim.fn.line(".") / LINES_PER_TASK)]
    if not task then
      return
    end
    api.nvim_win_close(0, true)
    client.request({ method = "GET", path = "/v1/sessions/" .. task.session }, function(problem, session)
      if problem then
        return notify.error(problem.detail)
      end
      require("vantage.chat").resume(session, true)
    end)
  end
  return { buf = buf, fill = fill, bindings = { { keys = "<CR>", label = "open its conversation", action = open } } }
end

---@param opts vantage.Args `args` is "open" or "close". Anything else toggles the float.
function M.show(opts)
  require("vantage.chat.work.float").show("Tasks", opts.args, make)
end

return M
