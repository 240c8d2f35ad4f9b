-- Explain and question: one run about some lines, whose answer goes to a float or a callback.
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local runs = require("vantage.daemon.runs")
local scope = require("vantage.editor.scope")

local M = {}

---@class vantage.Ask
---@field command "explain"|"question"
---@field place vantage.Place
---@field code vantage.Context
---@field label string
---@field prompt string
---@field runtime vantage.Runtime?
---@field callback fun(err: string?, result: vantage.Result?)?

---How to cancel each run that has not ended.
---@type table<vantage.Ask, fun(done: vantage.OnCancelled)>
M.under_way = {}

local refused ---@type string? A question that the daemon did not store. The next prompt float starts with it.

---@param opts vantage.CommandOpts
---@param message string
local function reject(opts, message)
  (opts.callback or notify.error)(message)
end

---@param command "explain"|"question"
---@param opts vantage.CommandOpts
---@return vantage.Ask?
local function capture(command, opts)
  local prompt = vim.trim(opts.args or "")
  local token, rest = prompt:match("^runtime=(%S*)%s*(.*)$")
  local runtime = token or opts.runtime
  if runtime and runtime ~= "agent" and runtime ~= "completion" then
    refused = command == "question" and (rest or prompt) or refused
    return reject(opts, ("Unknown runtime `%s`. Use runtime=agent or runtime=completion."):format(runtime))
  end
  local code, label = scope.take_code(opts)
  return {
    command = command,
    place = scope.place(),
    code = code,
    label = label,
    prompt = rest or prompt,
    runtime = runtime,
    callback = opts.callback,
  }
end

local compose ---@type fun(ask: vantage.Ask, typing: boolean)

---@param ask vantage.Ask
local function send(ask)
  local answer ---@type vantage.Answer?
  local run = { command = ask.command, prompt = ask.prompt, context = { ask.code } }
  run.args = ask.runtime and { runtime = ask.runtime }

  local cancel = runs.stream(ask.place, run, {
    on_event = function(event)
      local finished = event.type == "run.finished"
      if finished then
        M.under_way[ask] = nil
      end
      if answer and answer:is_open() then
        answer:apply(event)
      elseif finished and ask.callback then
        local failure = event.error and event.error.detail or ("The run was %s."):format(event.status)
        ask.callback(event.status ~= "completed" and failure or nil, event.result)
      elseif finished and event.error then
        notify.error(event.error.detail)
      end
    end,
    on_problem = function(problem, stored)
      M.under_way[ask] = nil
      local unsent = not stored and ask.prompt ~= ""
      refused = unsent and ask.prompt or refused
      if not answer then
        ask.callback(problem.detail)
      elseif unsent and answer:is_current() then
        answer:close()
        compose(ask, false)
        notify.error(problem.detail)
      elseif answer:is_open() then
        answer:fail(problem)
      else
        notify.error(problem.detail)
      end
    end,
  })
  M.under_way[ask] = cancel

  if not ask.callback then
    local title = ask.label .. " · " .. (ask.command == "explain" and "Explain" or ask.prompt)
    answer = require("vantage.review.answer").open(title, function()
      cancel(notify.if_problem)
    end)
  end
end

function compose(ask, typing)
  local configured = vim.tbl_get(config.setup, "commands", "question", "runtime")
  local initial = ask.runtime or configured == "completion" and "completion" or "agent"
  require("vantage.ui.prompt").open({
    title = "Question · " .. ask.label,
    text = refused,
    runtime = initial,
    show_runtime_toggle = true,
    on_submit = function(text, runtime)
      refused, ask.prompt = nil, text
      -- Unless the user chose, the daemon's settings do.
      ask.runtime = runtime ~= initial and runtime or ask.runtime
      send(ask)
    end,
  }, typing)
end

---@param opts vantage.CommandOpts
function M.explain(opts)
  local ask = capture("explain", opts)
  if ask and ask.prompt ~= "" then
    reject(opts, ("Explain takes only runtime=. To ask, use :VantageQuestion %s"):format(ask.prompt))
  elseif ask then
    send(ask)
  end
end

---@param opts vantage.CommandOpts
function M.question(opts)
  local ask = capture("question", opts)
  if ask and ask.prompt == "" then
    compose(ask, true)
  elseif ask then
    send(ask)
  end
end

return M
