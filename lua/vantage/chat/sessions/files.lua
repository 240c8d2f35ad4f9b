-- `:VantageSave` and `:VantageImport`. The daemon writes and reads the files.
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

---@param name string
---@return string
local function absolute(name)
  return vim.fn.fnamemodify(name, ":p")
end

---@param opts vantage.Args `args` is a file or a format. With no file, the daemon names one. `bang` allows overwriting.
function M.save(opts)
  local session = require("vantage.chat.sessions.manage").current()
  if not session then
    return
  end
  local name = opts.args
  local body = { overwrite = opts.bang == true } ---@type { overwrite: boolean, format?: string, path?: string }
  if name == "json" or name == "markdown" then
    body.format = name
  elseif name ~= "" then
    body.path = absolute(name)
  end
  local request = { method = "POST", path = "/v1/sessions/" .. session.id .. "/save", body = body }
  client.request_once(request, function(problem, saved)
    if problem then
      return notify.error(problem.detail .. (problem.code == "conflict" and " Use :VantageSave! to replace it." or ""))
    end
    notify.info("Saved " .. vim.fn.fnamemodify(saved.path, ":~:."))
  end)
end

---@param opts vantage.Args `args` is a file that holds a conversation as JSON.
function M.import(opts)
  local query = vim.tbl_extend("error", scope.place(), { file = absolute(opts.args) })
  client.request_once({ method = "POST", path = "/v1/sessions/import", query = query }, function(problem, session)
    if problem then
      return notify.error(problem.detail)
    end
    require("vantage.chat").resume(session)
  end)
end

return M
