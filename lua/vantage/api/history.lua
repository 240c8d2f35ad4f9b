local M = {}

---@alias vantage.HistoryOpts { args?: string, bang?: boolean }

---@param opts? vantage.HistoryOpts
---@return string argument
---@return boolean bang
local function read(opts)
  return vim.trim(opts and opts.args or ""), opts ~= nil and opts.bang == true
end

---Picks a stored conversation of this workspace or, with `bang`, of any. `args` is what to search for.
---@param opts? vantage.HistoryOpts
function M.sessions(opts)
  local query, everywhere = read(opts)
  require("vantage.chat.sessions").pick(everywhere, query)
end

---Gives the chat's conversation the title in `args`, or asks for one.
---@param opts? vantage.HistoryOpts
function M.rename(opts)
  local manage, title = require("vantage.history.manage"), read(opts)
  manage.with_current(manage.rename, title)
end

---Erases the chat's conversation. It asks first, unless `bang` is set.
---@param opts? vantage.HistoryOpts
function M.delete(opts)
  local manage, _, sure = require("vantage.history.manage"), read(opts)
  manage.with_current(manage.delete, sure)
end

---Writes the chat's conversation to the file in `args`, or under `.vantage/history/`. `bang` replaces a file.
---@param opts? vantage.HistoryOpts
function M.save(opts)
  require("vantage.history.manage").with_current(require("vantage.history.files").save, read(opts))
end

---Reads the conversation that the file in `args` holds as JSON, and shows it.
---@param opts? vantage.HistoryOpts
function M.import(opts)
  require("vantage.history.files").import((read(opts)))
end

return M
