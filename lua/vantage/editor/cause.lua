-- Tells who is changing a buffer at this moment: the user by hand, a save, or anything else.
local api = vim.api
local M = {}

---@alias vantage.Cause "typed"|"formatted"|"other"

---The keys that run a plugin's code: <Cmd>, and the internal key code of a Lua mapping.
local PLUGIN_KEYS = { [vim.keycode("<Cmd>")] = true, ["\128\253g"] = true }
local FORMAT_OPERATORS = { ["="] = true, gq = true, gw = true }

---Neovim is still working on a key that the user pressed, or on the mapping or macro that the key started.
local is_handling_key = false
---The key that Neovim is working on has started a plugin, a formatter or a filter.
local key_runs_program = false
local was_typing_text = false
local previous_key = ""

local function finish_key()
  is_handling_key = false
end

---@param key string
---@param mode string
---@return boolean
local function starts_formatter(key, mode)
  if vim.startswith(mode, "no") then
    return FORMAT_OPERATORS[vim.v.operator] == true
  end
  return mode:match("^[vV\22]") ~= nil and (FORMAT_OPERATORS[key] or FORMAT_OPERATORS[previous_key .. key]) == true
end

---@param key string The key after mappings.
---@param typed string What the user pressed. It is empty for the later keys of a mapping, and for a plugin's keys.
function M.note_key(key, typed)
  local mode = api.nvim_get_mode().mode
  if typed ~= "" then
    is_handling_key = true
    key_runs_program = false
    was_typing_text = mode:match("^[iRsS\19]") ~= nil
    vim.schedule(finish_key)
  end
  key_runs_program = key_runs_program or PLUGIN_KEYS[key] or starts_formatter(key, mode)
  previous_key = key
end

---@param line string An Ex command line.
---@return boolean runs_program Whether the line has a filter or a user-defined command.
local function runs_program(line)
  while line ~= "" do
    local is_parsed, command = pcall(api.nvim_parse_cmd, line, {})
    if not is_parsed then
      return false
    elseif command.cmd:match("^[!%u]") then
      return true
    end
    line = command.nextcmd
  end
  return false
end

---@param level integer The stack level of the first function to look at, as the caller of this function counts it.
---@return "paste"|"plugin"|nil caller Nil if no Lua code is making the change.
local function lua_caller(level)
  local caller = nil
  for depth = level + 1, math.huge do
    local frame = debug.getinfo(depth, "f")
    if not frame then
      break
    elseif frame.func == vim.paste then
      return "paste"
    end
    caller = "plugin"
  end
  return caller
end

---Completion, snippet and bracket plugins write what the user chose. They write it on the line where the user types.
---@param first integer
---@param old_end integer
---@return boolean
local function continues_typing(first, old_end)
  local row = api.nvim_win_get_cursor(0)[1] - 1
  local is_typing = was_typing_text and api.nvim_get_mode().mode:match("^[iRsS\19]") ~= nil
  return is_typing and first == row and old_end == row + 1
end

---Call this directly from an `on_lines` callback, because it looks for Lua code on the stack below that callback.
---@param buf integer
---@param first integer The first changed line, from 0.
---@param old_end integer The line after the changed ones, before the change.
---@return vantage.Cause
function M.of_change(buf, first, old_end)
  local scripts = vim.fn.expand("<stack>")
  -- The call stack shows whether a write is in progress. Our own autocommand could run too late, after the formatter's.
  if scripts:find("BufWrite", 1, true) then
    return "formatted"
  elseif buf ~= api.nvim_get_current_buf() then
    return "other"
  end
  local caller = lua_caller(3)
  local is_built_in_edit = is_handling_key and not key_runs_program and scripts == "" and not caller
  return (is_built_in_edit or caller == "paste" or continues_typing(first, old_end)) and "typed" or "other"
end

local group = api.nvim_create_augroup("vantage.cause", {})
api.nvim_create_autocmd("SafeState", { group = group, callback = finish_key })
api.nvim_create_autocmd("CmdlineLeave", {
  group = group,
  pattern = ":",
  callback = function()
    key_runs_program = key_runs_program or not vim.v.event.abort and runs_program(vim.fn.getcmdline())
  end,
})

return M
