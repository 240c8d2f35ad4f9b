local M = {}

---Picks the conversation of another agent that the review commands go on from. With `bang`, drops the pick.
---@param opts? { bang?: boolean }
function M.adjacent(opts)
  require("vantage.adjacent.pick")[opts and opts.bang and "clear" or "pick"]()
end

---Shows or hides the terminal of the agent that `args` names. With a range or a selection, pastes that into it.
---@param opts? vantage.CommandOpts
function M.cli(opts)
  require("vantage.terminal").toggle(opts or {})
end

---Pastes the range or the selection, and then `args`, into the agent that was used last.
---@param opts? vantage.CommandOpts
function M.cli_send(opts)
  require("vantage.terminal").send(opts or {})
end

---Pastes a reference to the file, or to the range or the selection.
---@param opts? vantage.CommandOpts
function M.cli_reference(opts)
  require("vantage.terminal").reference(opts or {})
end

---Pastes the composition.
function M.cli_compose()
  require("vantage.terminal").compose()
end

return M
