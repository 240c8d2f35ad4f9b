-- `:VantageCmd`: asks the model for an Ex command, and leaves it in the command line for the user to run.
local notify = require("vantage.ui.notify")
local runs = require("vantage.daemon.runs")
local scope = require("vantage.editor.scope")

local M = {}

---@param command string
local function offer(command)
  vim.api.nvim_create_autocmd("CmdlineEnter", {
    pattern = ":",
    once = true,
    -- The command is set as text. If it were typed as keys, a <CR> in it would run it.
    callback = function()
      vim.fn.setcmdline(command)
    end,
  })
  vim.api.nvim_feedkeys(":", "nt", false)
end

---@param opts vantage.Args `args` says what the command must do.
function M.write(opts)
  local prompt = opts.args
  if prompt == "" then
    return notify.error("Say what the command should do, as in :VantageCmd sort the lines.")
  end
  runs.stream(scope.place(), { command = "cmd", prompt = prompt, context = { scope.focus() } }, {
    on_problem = notify.if_problem,
    on_event = function(event)
      if event.type == "run.finished" and event.result then
        require("vantage.ui.idle").run(function()
          offer(event.result.markdown)
        end)
      elseif event.type == "run.finished" then
        notify.if_problem(event.error)
      end
    end,
  })
end

return M
