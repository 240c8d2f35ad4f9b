-- The public API. See `:help vantage-lua`.
local M = {}

M.CommandNames = require("vantage.commands").names

---Optional. Each call replaces the settings of the one before.
---@param config? VantageConfig
function M.setup(config)
  require("vantage.config").set(config or {})
  -- The plugin file has done this, unless Neovim was told to skip such files.
  if vim.fn.exists(":Vantage") ~= 2 then
    require("vantage.commands").register()
  end
end

---Opens the chat, and sends `opts.args` if there are any.
---@param opts? vantage.CommandOpts
function M.chat(opts)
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

---@param opts? vantage.CommandOpts
function M.explain(opts)
  require("vantage.review.ask").explain(opts or {})
end

---@param opts? vantage.CommandOpts
function M.question(opts)
  require("vantage.review.ask").question(opts or {})
end

---@param opts? { callback?: fun(err: string?, result: vantage.Result?) }
function M.cancel(opts)
  require("vantage.review.cancel").all(opts and opts.callback)
end

function M.health()
  vim.cmd.checkhealth("vantage")
end

---Collects text in a float, and sends nothing.
---@param opts vantage.PromptOpts
function M.prompt(opts)
  require("vantage.ui.prompt").open(opts)
end

---Describes the range in `opts`, else the live selection, else the cursor line.
---@param opts? vantage.CommandOpts
---@return vantage.Params
function M.context(opts)
  return require("vantage.editor.scope").params(opts or {})
end

---The lines of the live selection. Nothing outside Visual mode.
---@return integer? start_line
---@return integer? end_line
function M.visual_range()
  return require("vantage.editor.scope").visual_range()
end

---Gives `@path`, `@path line N` or `@path lines N-M`.
---@param spec? vantage.Reference
---@return string?
function M.format_reference(spec)
  return require("vantage.editor.reference").format(spec or {})
end

return M
