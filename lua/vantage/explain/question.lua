-- `:VantageExplain` and `:VantageQuestion`: one run about some lines. The answer goes to a float or a callback.
local notify = require("vantage.ui.notify")
local requests = require("vantage.prompts.request")

local M = {}

---Starts a request, and streams its answer into a float unless the request has a callback.
---@param request vantage.CommandRequest
---@param title? string The title of the prompt float, if the command needs a prompt.
function M.answer(request, title)
  local answer ---@type vantage.Answer?
  local shown = false
  requests.start(request, {
    title = title,
    runtime_toggle = true,
    on_send = function()
      if not request.callback then
        local caption = request.label .. " · " .. (title and request.prompt or "Explain")
        answer = require("vantage.explain.answer").open(caption, function()
          request.cancel(notify.if_problem)
        end)
      end
    end,
    on_event = function(event)
      if answer and answer:is_open() then
        answer:apply(event)
        shown = event.type == "run.finished"
      end
    end,
    on_failure = function(problem, unsent, edit)
      if shown then
        return
      elseif answer and unsent and answer:is_current() then
        answer:close()
        edit()
      elseif answer and answer:is_open() then
        return answer:fail(problem)
      end
      notify.error(problem.detail)
    end,
  })
end

---@param opts vantage.CommandOpts
function M.explain(opts)
  local request = requests.capture("explain", opts)
  if request and request.prompt ~= "" then
    requests.reject(
      opts,
      (":VantageExplain takes only runtime=. To ask a question, use :VantageQuestion %s"):format(request.prompt)
    )
  elseif request then
    M.answer(request)
  end
end

---@param opts vantage.CommandOpts
function M.question(opts)
  local request = requests.capture("question", opts)
  if request then
    M.answer(request, "Question")
  end
end

return M
