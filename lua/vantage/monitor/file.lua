-- Shows a file that another program wrote. The file's name never enters an Ex command, and its modelines are not run.
local buffers = require("vantage.editor.buffers")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

---@param win integer
---@return boolean
local function takes_files(win)
  local buf = api.nvim_win_get_buf(win)
  local is_special = vim.b[buf].vantage_buffer or not vim.list_contains({ "", "nofile" }, vim.bo[buf].buftype)
  local is_sidebar = vim.bo[buf].buftype ~= "" and #api.nvim_tabpage_list_wins(0) > 1
  return not (is_special or is_sidebar or window.is_float(win) or vim.wo[win].winfixbuf or vim.wo[win].diff)
end

---Returns a window to open the file in. It prefers the current window, but never uses a chat, a terminal or the like.
---@return integer? win
function M.window()
  local likely = { api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }
  return vim.iter(vim.list_extend(likely, api.nvim_tabpage_list_wins(0))):find(takes_files)
end

---@param path string
---@return integer? buf
function M.loaded(path)
  return vim.fn.bufloaded(path) == 1 and vim.fn.bufadd(path) or nil
end

---Reloads a buffer from disk, unless it has unsaved changes.
---@param buf integer
function M.reload(buf)
  if not vim.bo[buf].modified then
    vim.bo[buf].modeline = false
    -- `:checktime` would ask a question if the file is new or 'autoread' is off.
    api.nvim_buf_call(buf, function()
      local view = vim.fn.winsaveview()
      vim.cmd("silent keepjumps edit")
      vim.fn.winrestview(view)
    end)
  end
end

---Returns the name to open a file by. A buffer displays the name that it was given.
---@param path string
---@return string name A relative path, unless Neovim would read it as another file, as with `~/a`.
local function short_name(path)
  local name = vim.fs.relpath(vim.fn.getcwd(), path)
  return name and vim.fn.fnamemodify(name, ":p") == path and name or path
end

---Opens the file in a window. This adds a jump, so CTRL-O goes back.
---@param path string
---@param win integer
---@param line? integer
---@return integer buf
function M.show(path, win, line)
  local buf = vim.fn.bufadd(short_name(path))
  api.nvim_win_call(win, function()
    vim.cmd("normal! m'")
    if api.nvim_buf_is_loaded(buf) then
      M.reload(buf)
    else
      vim.bo[buf].modeline = false
      buffers.load(buf)
    end
    vim.bo[buf].buflisted = true
    vim.cmd(("silent keepjumps hide buffer %d"):format(buf))
    if line then
      vim.cmd(("keepjumps normal! %dGzvzz"):format(math.min(line, api.nvim_buf_line_count(buf))))
    end
  end)
  return buf
end

return M
