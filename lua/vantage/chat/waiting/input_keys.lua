-- Maps the keys that answer an approval in the chat's input.
--
-- The keys work only while the input is empty. Neovim's own meaning of each default key does nothing there, so an answer
-- never takes a key that the user meant for something else.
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
---@param mode string
---@param key string
---@param binding vantage.Binding
---@return fun() unbind It also restores the buffer's earlier mapping, such as that of a completion plugin.
local function bind_key(buf, mode, key, binding)
  local earlier = api.nvim_buf_call(buf, function()
    return vim.fn.maparg(key, mode, false, true)
  end)
  vim.keymap.set(mode, key, function()
    -- Neovim reports a change of the text only after it has read all the keys that were typed ahead.
    if not M.is_empty(buf) then
      return key
    end
    vim.schedule(binding.action)
    return "<Ignore>"
  end, { buffer = buf, expr = true, nowait = true, desc = "Vantage: " .. binding.label })
  return function()
    pcall(vim.keymap.del, mode, key, { buffer = buf })
    if earlier.buffer == 1 and api.nvim_buf_is_loaded(buf) then
      api.nvim_buf_call(buf, function()
        vim.fn.mapset(earlier)
      end)
    end
  end
end

---@param buf integer
---@param bindings vantage.Binding[]
---@return fun() unbind
function M.bind(buf, bindings)
  local unbinders = {}
  for _, binding in ipairs(bindings) do
    for _, key in ipairs(keys.list(binding.keys)) do
      unbinders[#unbinders + 1] = bind_key(buf, "n", key, binding)
      unbinders[#unbinders + 1] = not M.types_text(key) and bind_key(buf, "i", key, binding) or nil
    end
  end
  return function()
    for _, unbind in ipairs(unbinders) do
      unbind()
    end
  end
end

return M
