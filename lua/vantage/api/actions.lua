local M = {}

---Runs an action, as `:Vantage /name` does.
---@param name string
---@param opts? vantage.CommandOpts `args` are the words after its name.
function M.action(name, opts)
  vim.validate("name", name, "string")
  local args = ("/%s %s"):format(name:gsub("^/", ""), opts and opts.args or "")
  require("vantage.chat").open(vim.tbl_extend("force", opts or {}, { args = args }))
end

---Picks an action or an open chat.
---@param opts? vantage.CommandOpts
function M.actions(opts)
  require("vantage.actions.palette").open(opts or {})
end

---Runs the buffer's default action, which `b:vantage` names. If that holds several words, they are a prompt.
---@param opts? vantage.CommandOpts
function M.execute(opts)
  local default = type(vim.b.vantage) == "string" and vim.trim(vim.b.vantage) or ""
  if default == "" then
    return require("vantage.ui.notify").error('This buffer has no default action. Set b:vantage, as to "/explain".')
  end
  local args = default:find("^[^/%s]%S*$") and "/" .. default or default
  require("vantage.chat").open(vim.tbl_extend("force", opts or {}, { args = args }))
end

return M
