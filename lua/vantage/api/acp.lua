local M = {}

---Picks an outside agent. With an action, and an agent unless it is the chat's, does that instead.
---@param opts? string|{ args?: string } `login`, `mode`, `model`, `options` or `sessions`.
function M.agent(opts)
  local words = type(opts) == "table" and opts.args or type(opts) == "string" and opts or ""
  require("vantage.acp").run(unpack(vim.split(words, "%s+", { trimempty = true })))
end

return M
