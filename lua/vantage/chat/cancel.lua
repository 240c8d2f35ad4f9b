-- `:VantageCancel`: stops this Neovim's requests, its chat, and the workspace's shared session.
local chat = require("vantage.chat")
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")
local requests = require("vantage.prompts.request")
local scope = require("vantage.editor.scope")

local M = {}

---@param done vantage.OnCancelled
local function cancel_shared(done)
  client.request({ method = "POST", path = "/v1/cancel", query = scope.place() }, done)
end

---@param opts vantage.CommandOpts
function M.all(opts)
  local callback = opts.callback
  local cancels = { cancel_shared, chat.cancel }
  for request in pairs(requests.running) do
    table.insert(cancels, request.cancel)
  end
  local waiting = #cancels ---@type integer
  local stopped = {} ---@type table<string, true>
  local failure ---@type string?

  local function report()
    local count = vim.tbl_count(stopped)
    local summary = count == 0 and "Nothing to cancel."
      or ("Cancelled %d run%s."):format(count, count > 1 and "s" or "")
    if callback then
      callback(failure, not failure and { markdown = summary } or nil)
    elseif failure then
      notify.error(failure)
    else
      notify.info(summary)
    end
  end

  for _, cancel in ipairs(cancels) do
    cancel(function(problem, cancelled)
      failure = failure or problem and problem.detail
      for _, run in ipairs(cancelled and cancelled.runs or {}) do
        stopped[run] = true
      end
      waiting = waiting - 1
      if waiting == 0 then
        report()
      end
    end)
  end
end

return M
