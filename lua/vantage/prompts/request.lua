-- Sends the request of a command outside the chat, such as explain or edit. A caller uses `capture` to make a request
-- about the user's lines, adjusts it if necessary, and then calls `start`.
local config = require("vantage.config")
local fork_source = require("vantage.prompts.fork_source")
local lens = require("vantage.prompts.lens")
local notify = require("vantage.ui.notify")
local runs = require("vantage.daemon.runs")
local scope = require("vantage.editor.scope")

local M = {}

---@class (partial) vantage.CommandOpts
---@field fargs? (string|integer)[]
---@field on_finish? fun(ok: boolean) Runs once, however the request ends.

---@class vantage.CommandRequest
---@field command string The daemon's name for the command.
---@field buf integer The buffer that was current.
---@field place vantage.Place
---@field source vantage.SelectionSource
---@field code vantage.Context? Nil if the run is not about particular code.
---@field attached? vantage.Context|{ type: "text", label: string, text: string } More context for the model.
---@field label string Such as `main.lua:3-7`.
---@field prompt string
---@field runtime vantage.Runtime?
---@field args table<string, any> The command's own arguments. The runtime and the lens are added to them.
---@field tools? table[] The Lua tools that the run may be given.
---@field fork table? The other agent's conversation that the user has picked.
---@field callback fun(err: string?, result: any)? The caller's `opts.callback`.
---@field on_finish fun(ok: boolean)? The caller's `opts.on_finish`. Such a caller keeps a refused prompt itself.
---@field status? "running"|"completed"|"cancelled"|"failed"|"interrupted" Nil until the request is sent.
---@field model? string
---@field failure? string
---@field cancel? fun(done: vantage.OnCancelled) Nil until the request is sent.

---@class vantage.RequestHandlers
---@field title? string Set if the command needs a prompt. It is the title of the float that asks for one.
---@field runtime_toggle? boolean Whether that float offers the choice of runtime.
---@field on_send? fun() Runs when the request is sent, and again if a refused prompt is sent again.
---@field on_event? fun(event: vantage.Event) The last event is `run.finished`.
---@field on_result? fun(result: any) Runs if the run completed.
---Replaces the error message. If `unsent` is true, the prompt was kept, and `edit` opens it in the prompt float.
---@field on_failure? fun(problem: vantage.Problem, unsent: boolean, edit: fun())

---@type table<vantage.CommandRequest, true>
M.running = {}
---@type vantage.CommandRequest?
M.latest = nil

---The last refused prompt of each command. The command's next prompt float starts with it.
local refused = {} ---@type table<string, string>

---Reports why nothing was started: to the callback if there is one, and otherwise to the user.
---@param opts { callback?: fun(err: string), on_finish?: fun(ok: boolean) }
---@param message string
function M.reject(opts, message)
  (opts.callback or notify.error)(message)
  if opts.on_finish then
    opts.on_finish(false)
  end
end

---Tells the user how many results a run gave, and why others were left out.
---@param count integer
---@param noun string
---@param skipped string[]
function M.report(count, noun, skipped)
  local left_out = #skipped > 0 and " Left out:\n" .. table.concat(skipped, "\n") or ""
  notify.info(("%s %s%s.%s"):format(count == 0 and "No" or count, noun, count == 1 and "" or "s", left_out))
end

---@param command string
---@param opts vantage.CommandOpts A leading `runtime=` in `args` is removed from the prompt.
---@return vantage.CommandRequest? request Nil if the request was rejected.
function M.capture(command, opts)
  local prompt = vim.trim(opts.args or "")
  local token, rest = prompt:match("^runtime=(%S*)%s*(.*)$")
  local runtime = token or opts.runtime
  if runtime and runtime ~= "agent" and runtime ~= "completion" then
    refused[command] = rest or prompt
    return M.reject(opts, ("Unknown runtime `%s`. Use runtime=agent or runtime=completion."):format(runtime))
  end
  if vim.b.vantage_copy_of and vim.list_contains({ "edit", "insert", "rewrite" }, command) then
    refused[command] = rest or prompt
    return M.reject(opts, "This is a read-only copy. Open the file itself to change it.")
  end
  local source = scope.lines(opts)
  local code, label = scope.take_code(opts)
  -- A file's privacy rules also apply to its copy in a tour.
  code.path = vim.b.vantage_copy_of or code.path
  return {
    command = command,
    buf = vim.api.nvim_get_current_buf(),
    place = scope.place(),
    source = source,
    code = code,
    label = label,
    prompt = rest or prompt,
    runtime = runtime,
    args = {},
    fork = fork_source.choice(),
    callback = opts.callback,
    on_finish = opts.on_finish,
  }
end

local ask_for_prompt ---@type fun(request: vantage.CommandRequest, handlers: vantage.RequestHandlers, typing: boolean)

---@param request vantage.CommandRequest
---@param handlers vantage.RequestHandlers
local function send(request, handlers)
  ---@param problem vantage.Problem
  ---@param unsent boolean
  local function fail(problem, unsent)
    if request.callback then
      request.callback(problem.detail)
    elseif handlers.on_failure then
      handlers.on_failure(problem, unsent, function()
        ask_for_prompt(request, handlers, false)
      end)
    else
      notify.error(problem.detail)
    end
  end

  ---@param event vantage.Event
  local function finish(event)
    if event.status == "completed" then
      if handlers.on_result then
        handlers.on_result(event.result)
      end
      if request.callback then
        request.callback(nil, event.result)
      end
    elseif event.status ~= "cancelled" or request.callback then
      fail(event.error or { code = event.status, detail = ("The run was %s."):format(event.status) }, false)
    end
  end

  local on_finish = request.on_finish or function(_) end
  local shared = { runtime = request.runtime, lens = lens.get(), adjacent = request.fork }
  local args = vim.tbl_extend("force", request.args, shared)
  local run = { command = request.command, prompt = request.prompt, args = next(args) and args or nil }
  run.context = { request.code }
  run.tools = request.tools
  table.insert(run.context, request.attached)
  request.status, request.failure, M.running[request], M.latest = "running", nil, true, request
  local accepted = false
  local is_cancelled_early = false

  ---@param event vantage.Event
  local function on_event(event)
    local finished = event.type == "run.finished"
    accepted = true
    if finished then
      request.status, request.failure, M.running[request] = event.status, event.error and event.error.detail, nil
    elseif event.type == "run.started" then
      request.model = event.model
    end
    if handlers.on_event then
      handlers.on_event(event)
    end
    if finished then
      finish(event)
      on_finish(event.status == "completed")
    end
  end

  ---@param problem vantage.Problem
  ---@param stored boolean
  local function on_problem(problem, stored)
    local unsent = not stored and handlers.title ~= nil and not request.on_finish
    if unsent then
      refused[request.command] = request.prompt
    end
    if is_cancelled_early and not stored then
      local ending = { type = "run.finished", status = "cancelled" } ---@type table
      return on_event(ending)
    end
    request.status, request.failure, M.running[request] = "failed", problem.detail, nil
    fail(problem, unsent)
    on_finish(false)
  end

  local cancel = runs.stream(request.place, run, { on_event = on_event, on_problem = on_problem })
  function request.cancel(done)
    if accepted or not M.running[request] then
      return cancel(done)
    end
    -- The daemon may still be waiting for a running Pi. No run exists yet, but the user is told that one was cancelled.
    is_cancelled_early = true
    fork_source.stop_waiting(request.place)
    cancel(function(problem, cancelled)
      done(problem, request.status == "cancelled" and { runs = { tostring(request) } } or cancelled)
    end)
  end
  if handlers.on_send then
    handlers.on_send()
  end
end

---@param request vantage.CommandRequest
---@return vantage.Runtime
local function initial_runtime(request)
  if request.runtime then
    return request.runtime
  end
  local configured = vim.tbl_get(config.setup, "commands", request.command, "runtime")
  return configured == "completion" and "completion" or "agent"
end

function ask_for_prompt(request, handlers, typing)
  local initial = handlers.runtime_toggle and initial_runtime(request) or nil
  require("vantage.prompts.float").open({
    kind = request.command,
    title = handlers.title .. (request.code and " · " .. request.label or ""),
    text = refused[request.command],
    runtime = initial,
    show_runtime_toggle = handlers.runtime_toggle,
    on_submit = function(text, runtime)
      refused[request.command], request.prompt = nil, text
      -- The runtime is sent only if the user changed it. Otherwise the daemon's settings decide.
      request.runtime = runtime ~= initial and runtime or request.runtime
      send(request, handlers)
    end,
  }, typing)
end

---Sends the request. If it needs a prompt and has none, asks the user first.
---@param request vantage.CommandRequest
---@param handlers vantage.RequestHandlers
function M.start(request, handlers)
  if handlers.title and request.prompt == "" then
    return ask_for_prompt(request, handlers, true)
  elseif handlers.title then
    local path = request.code and request.code.path
    local entry = { kind = request.command, text = request.prompt, place = request.place, path = path }
    require("vantage.prompts.history").record(entry)
  end
  send(request, handlers)
end

---Runs a command that is about the whole workspace. With no selection, the model is told only which file is open.
---@param command string
---@param opts vantage.CommandOpts
---@param words { title: string, progress: string, on_send?: fun(request: vantage.CommandRequest) }
---@param on_result fun(result: any, request: vantage.CommandRequest)
function M.explore(command, opts, words, on_result)
  local request = M.capture(command, opts)
  if not request then
    return
  elseif request.source == "cursor" then
    request.code, request.attached = nil, scope.focus()
  end
  M.start(request, {
    title = words.title,
    on_send = function()
      notify.info(words.progress)
      if words.on_send then
        words.on_send(request)
      end
    end,
    on_result = function(result)
      on_result(result, request)
    end,
  })
end

return M
