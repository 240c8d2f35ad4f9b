local M = {}

---@param opts? string|{ args?: string }
---@return string
local function argument(opts)
  return vim.trim(type(opts) == "table" and opts.args or type(opts) == "string" and opts or "")
end

---Opens the chat, and sends `opts.args` if there are any. With `bang`, the answer goes into the buffer instead.
---@param opts? vantage.ChatOpts
function M.chat(opts)
  if opts and opts.bang then
    return require("vantage.changes.inline").run(opts)
  end
  require("vantage.chat").open(opts or {})
end

---Like `chat`, in a new conversation. With `bang`, the present one stays in its own windows.
---@param opts? vantage.ChatOpts
function M.new_chat(opts)
  require("vantage.chat").start(opts or {})
end

---Shows or hides the chat.
---@param opts? vantage.ChatOpts
function M.toggle(opts)
  require("vantage.chat").toggle(opts or {})
end

---Copies the conversation into another chat.
function M.fork()
  require("vantage.chat.branches").fork(require("vantage.chat").current())
end

---Shows the request that the chat would make next.
function M.debug()
  require("vantage.chat.debug").show(require("vantage.chat").current())
end

---Has an Ex command written into the command line, and does not run it.
---@param opts? string|{ args?: string } What it is to do.
function M.cmd(opts)
  require("vantage.chat.cmd").write(argument(opts))
end

---Queues a file, the clipboard's image or code for the chat's next prompt.
---@param opts? vantage.CommandOpts|{ bang?: boolean }
function M.add(opts)
  require("vantage.chat.add").run(opts or {})
end

---Switches to the model or preset that is named, or else picks one.
---@param opts? string|{ args?: string }
function M.model(opts)
  local name, choice = argument(opts), require("vantage.models.choice")
  if name == "" then
    choice.pick()
  else
    choice.use(name)
  end
end

---@param opts? string|{ args?: string } A provider.
function M.login(opts)
  require("vantage.models.login").login(argument(opts))
end

---@param opts? string|{ args?: string } A provider.
function M.logout(opts)
  require("vantage.models.login").logout(argument(opts))
end

---@param opts? string|{ args?: string } A number of days.
function M.usage(opts)
  require("vantage.models.usage").show(argument(opts))
end

---The chat's model, context fill and cost, for 'statusline'. It loads nothing and asks nobody.
---@return string text Plain: `%{...}` takes it as it is.
function M.statusline()
  local chat = package.loaded["vantage.chat"]
  if not chat then
    return ""
  end
  local status = chat.status()
  local facts = vim.list_extend({ status.model }, require("vantage.chat.stats").figures(status.stats))
  return (status.busy and "● " or "") .. table.concat(facts, " · ")
end

return M
