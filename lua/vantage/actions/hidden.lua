-- Runs an action in the mode `hidden`: no window opens, and the answer goes to a callback.
local notify = require("vantage.ui.notify")
local requests = require("vantage.prompts.request")
local target = require("vantage.actions.target")

local M = {}

---@param run vantage.ActionRun
function M.start(run)
  local ctx = run.ctx
  local hidden = run.action.hidden or {}
  local messages = hidden.messages or {}
  local shown = 0
  local last_entry
  local request = assert(target.within(ctx, function()
    return requests.capture("chat", target.opts(ctx, run.prompt))
  end))
  request.code = target.code(ctx)
  request.args.action = run.action.is_from_setup and run.data or nil
  request.tools = require("vantage.config").lua_tools and require("vantage.daemon.lua_tools").declare()
  requests.start(request, {
    on_send = function()
      notify.info(messages.on_start or ("Running /%s…"):format(run.action.name))
    end,
    on_event = function(event)
      local is_step = event.type == "tool.started" or event.type == "text.delta" and event.entry ~= last_entry
      if is_step and #(messages.on_progress or {}) > 0 then
        shown = shown % #messages.on_progress + 1
        last_entry = event.entry
        notify.info(messages.on_progress[shown])
      elseif event.type == "entry.added" and event.entry.level == "info" then
        notify.info(event.entry.text)
      end
    end,
    on_result = function(result)
      if not hidden.callback then
        return notify.info(result.markdown)
      end
      vim.schedule(function()
        local ran, err = pcall(hidden.callback, ctx, vim.split(result.markdown, "\r?\n"))
        if not ran then
          notify.error(("/%s failed: %s"):format(run.action.name, err))
        end
      end)
    end,
  })
end

return M
