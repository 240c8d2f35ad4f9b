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

---The rest is loaded on first use, the most used first.
local unloaded =
  { "chat", "review", "changes", "actions", "prompts", "audit", "history", "work", "adjacent", "acp", "mcp", "install" }

return setmetatable(M, {
  __index = function(_, key)
    while unloaded[1] and rawget(M, key) == nil do
      for name, action in pairs(require("vantage.api." .. table.remove(unloaded, 1))) do
        M[name] = rawget(M, name) or action
      end
    end
    return rawget(M, key)
  end,
})
