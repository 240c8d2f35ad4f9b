local M = {}

---@alias vantage.Showing "open"|"close"|"toggle"

---Has a summary replace the chat's history for the model. `args` says what it must keep.
---@param opts? { args?: string }
function M.compact(opts)
  require("vantage.work.room").make("summary", opts and opts.args or "")
end

---Takes tool results out of the model's history or, with `bang`, everything.
---@param opts? { bang?: boolean }
function M.clear(opts)
  require("vantage.work.room").make(opts and opts.bang and "all" or "tools", "")
end

---@param how? vantage.Showing|table It toggles by default.
function M.todos(how)
  require("vantage.work.todos").show(type(how) == "string" and how or "toggle")
end

---@param how? vantage.Showing|table It toggles by default.
function M.tasks(how)
  require("vantage.work.tasks").show(type(how) == "string" and how or "toggle")
end

return M
