-- Maps the keys that answer an approval in one of the chat's buffers.
--
-- The keys work only where they have no other likely use: in the empty input, and on the answers at the transcript's end.
local keys = require("vantage.ui.keys")

local api = vim.api
local M = {}

---@param key string
---@return boolean types_text Whether the key would insert text in Insert mode.
function M.types_text(key)
  return not key:find("^<[CMAcma]%-") and not key:find("^<[Ff]%d")
end

---@param buf integer
---@return boolean
function M.is_empty(buf)
  return api.nvim_buf_is_loaded(buf)
    and api.nvim_buf_line_count(buf) == 1
    and api.nvim_buf_get_lines(buf, 0, 1, true)[1] == ""
end

---@param buf integer
---@param bindings vantage.Binding[]
---@param applies fun(): boolean While it returns false, each key has Neovim's own meaning.
---@return fun() unbind
function M.bind(buf, bindings, applies)
  local unbinders = {}
  for _, binding in ipairs(bindings) do
    local opts = { expr = true, desc = "Vantage: " .. binding.label }
    for _, key in ipairs(keys.list(binding.keys)) do
      local function answer()
        -- Neovim reports a change of the text or the cursor only after it has read all the keys that were typed ahead.
        if not applies() then
          return key
        end
        vim.schedule(binding.action)
        return "<Ignore>"
      end
      unbinders[#unbinders + 1] = keys.override(buf, "n", key, answer, opts)
      unbinders[#unbinders + 1] = not M.types_text(key) and keys.override(buf, "i", key, answer, opts) or nil
    end
  end
  return function()
    for _, unbind in ipairs(unbinders) do
      unbind()
    end
  end
end

return M
