-- The commands that load and generate a diff tour.
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")
local requests = require("vantage.prompts.request")
local scope = require("vantage.editor.scope")
local tour = require("vantage.explain.tour")

local M = {}

---@class vantage.DiffTourOpts: vantage.CommandOpts
---@field base? string
---@field target? string A git ref, or `WORKTREE`.
---@field prompt? string

function M.load()
  client.request({ method = "GET", path = "/v1/diff-tour", query = scope.place() }, function(problem, loaded)
    if problem then
      notify.error(problem.detail)
    else
      tour.open(loaded)
    end
  end)
end

---@param opts vantage.DiffTourOpts `args` is `[base [target]] -- [prompt]`.
function M.generate(opts)
  local args = " " .. (opts.args or "") .. " "
  local before, prompt = args:match("^(.-)%s%-%-%s(.*)$")
  local refs = vim.split(before or args, "%s+", { trimempty = true })
  if #refs > 2 then
    return requests.reject(opts, "Put `--` before the prompt: :VantageGenerateDiffTour [base [target]] -- [prompt]")
  end
  local request = requests.capture("diff_tour", { args = opts.prompt or prompt, callback = opts.callback })
  if not request then
    return
  end
  request.code = nil
  request.args = { base = opts.base or refs[1], target = opts.target or refs[2] }
  requests.start(request, {
    title = "Diff tour",
    on_send = function()
      notify.info("Writing a diff tour…")
    end,
    on_result = function(result)
      if #result.diff_tour.stops > 0 then
        require("vantage.ui.idle").run(function()
          tour.open(result.diff_tour)
        end)
      end
      requests.report(#result.diff_tour.stops, "stop", result.skipped)
    end,
  })
end

return M
