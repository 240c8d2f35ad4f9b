-- The global keys that `setup({ keymaps = true })` defines.
local commands = require("vantage.commands")
local config = require("vantage.config")
local list = require("vantage.commands.list")

local M = {}

---The default key of each function in `list.lua` that has one.
local DEFAULTS = {
  menu = "<Leader>vm",
  chat = "<Leader>vv",
  toggle = "<Leader>vt",
  explain = "<Leader>ve",
  question = "<Leader>vq",
  edit = "<Leader>vi",
  review = "<Leader>vr",
  answer = "<Leader>vy",
  changes = "<Leader>vc",
  accept = "<Leader>va",
  reject = "<Leader>vx",
  undo = "<Leader>vu",
  next_hunk = "]h",
  previous_hunk = "[h",
}

local mapped = {} ---@type { mode: string, key: string, desc: string }[]

---@param mode string
---@param key string
---@return string? desc Nil if the key has no global mapping.
local function global_description(mode, key)
  local typed = vim.keycode(key)
  for _, map in ipairs(vim.api.nvim_get_keymap(mode)) do
    if map.lhsraw == typed or map.lhsrawalt == typed then
      return map.desc or ""
    end
  end
end

---@param name string
---@param key string
---@param is_default boolean A default key never replaces a mapping that the user or another plugin has made.
local function map(name, key, is_default)
  local entry = list[name]
  local desc = "Vantage: " .. (entry.desc or name)
  for _, mode in ipairs(entry.range and { "n", "x" } or { "n" }) do
    if not (is_default and global_description(mode, key)) then
      local target = mode == "n" and entry.plug and ("<Plug>(%s)"):format(entry.plug) or commands.functions[name]
      vim.keymap.set(mode, key, target, { desc = desc })
      table.insert(mapped, { mode = mode, key = key, desc = desc })
    end
  end
end

---Removes the keys of an earlier `setup()`, and defines those that the option asks for.
function M.apply()
  for _, earlier in ipairs(mapped) do
    if global_description(earlier.mode, earlier.key) == earlier.desc then
      vim.keymap.del(earlier.mode, earlier.key)
    end
  end
  mapped = {}
  local own = type(config.keymaps) == "table" and config.keymaps or {}
  for name, keys in pairs(config.keymaps and vim.tbl_extend("force", DEFAULTS, own) or {}) do
    if not list[name] then
      local problem = "setup(): `keymaps.%s` is not the name of a function. See :help vantage-keymaps"
      require("vantage.ui.notify").error(problem:format(name))
    end
    for _, key in ipairs(list[name] and require("vantage.ui.keys").list(keys) or {}) do
      map(name, key, own[name] == nil)
    end
  end
end

return M
