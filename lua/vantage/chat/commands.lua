-- The commands that send a prompt or act on the current chat. Each loads only the modules that it needs.

local M = {}

---Opens the chat, and sends `opts.args` if there are any. With `bang`, the answer goes into the buffer instead.
---@param opts vantage.ChatOpts
function M.chat(opts)
  if not opts.bang then
    -- On first use, the daemon starts while the chat's modules load. A slash command may need no daemon.
    if not package.loaded["vantage.daemon.client"] and not (opts.args or ""):find("^/") then
      require("vantage.daemon.launch").start()
    end
    return require("vantage.chat").open(opts)
  end
  require("vantage.actions.inline").run(opts, function(run)
    require("vantage.chat.run_action").start(run)
  end)
end

---Runs an action, as `:Vantage /name` does.
---@param name string
---@param opts? vantage.CommandOpts `args` are the words after the action's name.
function M.action(name, opts)
  vim.validate("name", name, "string")
  local args = ("/%s %s"):format(name:gsub("^/", ""), opts and opts.args or "")
  require("vantage.chat").open(vim.tbl_extend("force", opts or {}, { args = args }))
end

---Runs the buffer's default action. `b:vantage` holds the action's name, or a prompt of several words.
---@param opts vantage.CommandOpts
function M.execute(opts)
  local default = type(vim.b.vantage) == "string" and vim.trim(vim.b.vantage) or ""
  if default == "" then
    return require("vantage.ui.notify").error(
      'This buffer has no default action. Set b:vantage, for example to "/explain".'
    )
  end
  local args = default:find("^[^/%s]%S*$") and "/" .. default or default
  require("vantage.chat").open(vim.tbl_extend("force", opts, { args = args }))
end

function M.fork()
  require("vantage.chat.branches").fork(require("vantage.chat").current())
end

function M.debug()
  require("vantage.chat.debug").show(require("vantage.chat").current())
end

---The chat's model, context usage and cost, for 'statusline'. It neither loads the chat nor calls the daemon.
---@return string text Plain text, with no statusline items.
function M.statusline()
  local chat = package.loaded["vantage.chat"]
  if not chat then
    return ""
  end
  local status = chat.status()
  local facts = vim.list_extend({ status.model }, require("vantage.chat.stats").figures(status.stats))
  if status.waiting then
    return table.concat(vim.list_extend({ "? Waiting for you" }, facts), " · ")
  end
  return (status.busy and "● " or "") .. table.concat(facts, " · ")
end

return M
