-- Renames and deletes conversations.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")

local M = {}

local TITLE_CELLS = 40

---@alias vantage.TitledSession { id: string, title: string }

---@return vantage.TitledSession? session The chat's conversation. If there is none, the user is told.
function M.current()
  local conversation = require("vantage.chat").current().conversation
  if not conversation.session then
    return notify.info("The chat has no conversation yet. Open one with :VantageSessions.")
  end
  return { id = conversation.session, title = conversation.title }
end

---@param session vantage.TitledSession
---@param title? string If it is nil or empty, the user is asked for it.
function M.rename(session, title)
  if not title or title == "" then
    return vim.ui.input({ prompt = "Title: ", default = chunks.line(session.title, 200) }, function(typed)
      if typed and vim.trim(typed) ~= "" then
        M.rename(session, typed)
      end
    end)
  end
  local request = { method = "PATCH", path = "/v1/sessions/" .. session.id, body = { title = title } }
  client.request(request, function(problem, renamed)
    if problem then
      return notify.error(problem.detail)
    end
    notify.info("Renamed to " .. chunks.line(renamed.title, TITLE_CELLS))
  end)
end

---@param session vantage.TitledSession
---@param is_confirmed? boolean Skips the confirmation.
function M.delete(session, is_confirmed)
  local title = chunks.line(session.title, TITLE_CELLS)
  if not is_confirmed then
    local options =
      { prompt = ('Erase "%s" for good?'):format(title), kind = "vantage.confirm", format_item = tostring }
    return vim.ui.select({ "Keep it", "Erase it" }, options, function(choice)
      if choice == "Erase it" then
        M.delete(session, true)
      end
    end)
  end
  client.request_once({ method = "DELETE", path = "/v1/sessions/" .. session.id }, function(problem)
    if problem then
      return notify.error(problem.detail)
    end
    notify.info("Erased " .. title)
  end)
end

---@param opts vantage.Args `args` is the new title.
function M.rename_current(opts)
  local session = M.current()
  if session then
    M.rename(session, opts.args)
  end
end

---@param opts vantage.Args With `bang`, the user is not asked to confirm.
function M.delete_current(opts)
  local session = M.current()
  if session then
    M.delete(session, opts.bang)
  end
end

return M
