-- Binds buffer-local keys, and builds the hints that show them.
local config = require("vantage.config")

local M = {}

---@class vantage.Binding
---@field keys vantage.Keys
---@field label string
---@field action fun()
---@field modes? string[] Normal mode by default.
---@field checked? boolean Makes the hint a checkbox, which shows even when hints are off.

---@param keys vantage.Keys
---@return string[]
local function listed(keys)
  return type(keys) == "table" and keys or { keys or nil }
end

M.list = listed

---Finds the global key that the user has mapped to one of `targets`.
---@param mode "n"|"x"
---@param targets table<string|function, true> Right-hand sides and Lua functions.
---@return string?
function M.global_key(mode, targets)
  for _, map in ipairs(vim.api.nvim_get_keymap(mode)) do
    if targets[map.callback or map.rhs or ""] and not vim.startswith(map.lhs, "<Plug>") then
      return (map.lhs:gsub(" ", "<Space>"))
    end
  end
end

---@param buf integer
---@param bindings vantage.Binding[]
function M.bind(buf, bindings)
  for _, binding in ipairs(bindings) do
    for _, key in ipairs(listed(binding.keys)) do
      local opts = { buffer = buf, nowait = true, desc = "Vantage: " .. binding.label }
      vim.keymap.set(binding.modes or "n", key, binding.action, opts)
    end
  end
end

---@param buf integer
---@param bindings vantage.Binding[]
function M.unbind(buf, bindings)
  for _, binding in ipairs(bindings) do
    for _, key in ipairs(listed(binding.keys)) do
      vim.keymap.del(binding.modes or "n", key, { buffer = buf })
    end
  end
end

---Maps a key in a buffer for a while.
---@param buf integer
---@param mode string
---@param key string
---@param action function
---@param opts vim.keymap.set.Opts
---@return fun() unbind It also restores the buffer's earlier mapping, such as that of another plugin.
function M.override(buf, mode, key, action, opts)
  local earlier = vim.api.nvim_buf_call(buf, function()
    return vim.fn.maparg(key, mode, false, true)
  end)
  vim.keymap.set(mode, key, action, vim.tbl_extend("error", opts, { buffer = buf, nowait = true }))
  return function()
    pcall(vim.keymap.del, mode, key, { buffer = buf })
    if earlier.buffer == 1 and vim.api.nvim_buf_is_loaded(buf) then
      vim.api.nvim_buf_call(buf, function()
        vim.fn.mapset(earlier)
      end)
    end
  end
end

---@param bindings vantage.Binding[]
---@param cells integer The available width. Hints that do not fit are left out.
---@return vantage.Chunk[]
function M.hints(bindings, cells)
  local chunks = {}
  for _, binding in ipairs(bindings) do
    local key = config.ui.keybind_hints and listed(binding.keys)[1]
    local box = binding.checked ~= nil and (binding.checked and "[x] " or "[ ] ")
    if key or box then
      local label = " " .. (box or "") .. binding.label .. " "
      local suffix = key and key .. " " or ""
      cells = cells - vim.api.nvim_strwidth(label .. suffix)
      if cells < 0 then
        break
      end
      vim.list_extend(chunks, { { label, "VantageMuted" }, key and { suffix, "VantageKey" } or nil })
    end
  end
  return chunks
end

return M
