local M = {}

---Opens the chat, and sends `opts.args` if there are any. With `bang`, the answer goes into the buffer instead.
---@param opts? vantage.CommandOpts|{ bang?: boolean }
function M.chat(opts)
  if opts and opts.bang then
    return require("vantage.changes.inline").run(opts)
  end
  require("vantage.chat").open(opts or {})
end

---Like `chat`, in a new conversation.
---@param opts? vantage.CommandOpts
function M.new_chat(opts)
  require("vantage.chat").start(opts or {})
end

---Picks a stored conversation of this workspace or, with `bang`, of any.
---@param opts? { bang?: boolean }
function M.sessions(opts)
  require("vantage.chat.sessions").pick(opts ~= nil and opts.bang == true)
end

return M
