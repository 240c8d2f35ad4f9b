-- Opens a file in a window for code, from a window that shows something else, such as the chat or an answer.
local scope = require("vantage.editor.scope")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

---How far from its old place a line is searched for.
local SEARCHED_LINES = 500

---@class vantage.FilePosition
---@field path string Absolute.
---@field line? integer
---@field column? integer
---@field text? string A part of the line's text. The nearest line that has it is preferred.

---@param root string The folder that relative paths start from.
---@param path string
---@return string
function M.absolute(root, path)
  return vim.fs.normalize(path:find("^[/~]") and path or root .. "/" .. path, { expand_env = false })
end

---@param root string
---@return vantage.FilePosition? position The first file that is named at or after the cursor on its line.
function M.named_at_cursor(root)
  local line = api.nvim_get_current_line()
  local column = vim.fn.col(".")
  for name, stop in line:gmatch("([^%s`'\"()<>,;:@#*]+)()") do
    local rest = line:sub(stop)
    if stop + #rest:match("^[:%d-]*") > column then
      for _, spelling in ipairs({ name, (name:gsub("^%[", ""):gsub("[.!?%]]+$", "")) }) do
        local path = M.absolute(root, spelling)
        if vim.fn.filereadable(path) == 1 then
          local number = rest:match("^:(%d+)") or rest:match("^#L(%d+)") or rest:match("^`? lines? (%d+)")
          return { path = path, line = tonumber(number), column = tonumber(rest:match("^:%d+:(%d+)")) }
        end
      end
    end
  end
end

---@return integer[] windows The ordinary windows, the most recently used first.
function M.code_windows()
  return vim.tbl_filter(function(win)
    return vim.bo[api.nvim_win_get_buf(win)].buftype == "" and not window.is_float(win)
  end, scope.recent_windows())
end

---Whether the window can show another buffer without an error, a question or a loss of text.
---@param win integer
---@return boolean
local function can_change_buffer(win)
  local buf = api.nvim_win_get_buf(win)
  local on_hide = vim.bo[buf].bufhidden
  local can_hide = on_hide == "hide" or on_hide == "" and vim.o.hidden
  return not vim.wo[win].winfixbuf and (can_hide or not vim.bo[buf].modified or #vim.fn.win_findbuf(buf) > 1)
end

---@param buf integer
---@return integer win
local function window_for(buf)
  local windows = M.code_windows()
  local showing = vim.iter(windows):find(function(win)
    return api.nvim_win_get_buf(win) == buf
  end)
  local win = showing or vim.iter(windows):find(can_change_buffer)
  if win then
    return win
  elseif windows[1] then
    -- A new window inherits the options of the current one, which must therefore not be the chat.
    api.nvim_set_current_win(windows[1])
    return api.nvim_open_win(0, false, { win = windows[1], split = "above" })
  end
  return api.nvim_open_win(buf, false, { win = -1, split = "left" })
end

---@param line integer
---@param text string?
---@return integer
local function find_line(line, text)
  local wanted = vim.trim((text or ""):gsub("…$", ""))
  for distance = 0, wanted ~= "" and SEARCHED_LINES or -1 do
    for _, number in ipairs({ line + distance, line - distance }) do
      if vim.fn.getline(number):find(wanted, 1, true) then
        return number
      end
    end
  end
  return line
end

---Moves the cursor to the position. This adds a jump, so CTRL-O goes back.
---@param position vantage.FilePosition
function M.open(position)
  local buf = vim.fn.bufadd(position.path)
  api.nvim_set_current_win(window_for(buf))
  vim.bo[buf].buflisted = true
  vim.cmd.normal({ "m'", bang = true })
  if api.nvim_get_current_buf() ~= buf then
    vim.cmd.buffer({ count = buf })
  end
  if position.line then
    vim.fn.cursor(
      math.max(1, math.min(find_line(position.line, position.text), vim.fn.line("$"))),
      position.column or 1
    )
    vim.cmd.normal({ "zv", bang = true })
  end
end

---Maps `gf` and `gF` in a buffer that shows an answer. Neovim's own keys would open the file in the answer's window.
---@param buf integer
---@param before_jump fun() Runs once a file has been found.
function M.bind_goto_file(buf, before_jump)
  local function action()
    local position = M.named_at_cursor(scope.root())
    if not position then
      return require("vantage.ui.notify").info("No file is named here.")
    end
    before_jump()
    M.open(position)
  end
  require("vantage.ui.keys").bind(buf, { { keys = { "gf", "gF" }, label = "open the file", action = action } })
end

return M
