-- Loads a file for as long as a language server needs it, and unloads it again unless the user has opened it meanwhile.
local buffers = require("vantage.editor.buffers")

local api = vim.api
local M = {}

---@class vantage.HiddenBuffer
---@field users integer
---@field existed boolean The buffer existed before, but was not loaded.
---@field listed boolean

---@type table<integer, vantage.HiddenBuffer?>
local held = {}

---@param buf integer
---@param hidden vantage.HiddenBuffer
local function unload(buf, hidden)
  if not api.nvim_buf_is_valid(buf) then
    return
  end
  local is_in_use = #vim.fn.win_findbuf(buf) > 0 or vim.bo[buf].modified or vim.bo[buf].buflisted ~= hidden.listed
  -- No buffer can be deleted while the command-line window is open.
  if not is_in_use and vim.fn.getcmdwintype() == "" then
    api.nvim_buf_delete(buf, { unload = hidden.existed })
  end
  if api.nvim_buf_is_valid(buf) then
    vim.bo[buf].swapfile = vim.go.swapfile
  end
end

---@param path string
---@return integer buf
local function load(path)
  local last = vim.fn.bufnr("$")
  local buf = vim.fn.bufadd(path)
  local hidden = { users = 0, existed = buf <= last, listed = vim.bo[buf].buflisted }
  -- A swap file would make another Neovim warn that the file is being edited.
  vim.bo[buf].swapfile = false
  local is_loaded, failure = pcall(buffers.load, buf)
  if not is_loaded then
    unload(buf, hidden)
    error(failure, 0)
  end
  held[buf] = hidden
  return buf
end

---Returns the file's buffer, and loads it if needed.
---@param path string
---@return integer buf
---@return fun() release Call this once, when the buffer is no longer needed.
function M.hold(path)
  local buf = buffers.find(path) or load(path)
  local hidden = held[buf]
  if not hidden then
    return buf, function() end
  end
  hidden.users = hidden.users + 1
  local function release()
    hidden.users = hidden.users - 1
    if hidden.users == 0 then
      held[buf] = nil
      unload(buf, hidden)
    end
  end
  return buf, release
end

---@param buf integer
---@return boolean
function M.is_held(buf)
  return held[buf] ~= nil
end

return M
