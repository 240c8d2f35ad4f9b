-- Finds what a command is about: the workspace, the file and the lines that the user is on.
local buffers = require("vantage.editor.buffers")
local unsaved = require("vantage.editor.unsaved")

local api = vim.api
local M = {}

---The folders from which the daemon derives a workspace.
---@alias vantage.Place { workspace: string, cwd: string }

---@alias vantage.SelectionSource "range"|"visual"|"cursor"

---@class vantage.Params
---@field workspaceRoot string
---@field filePath string
---@field language string
---@field text string
---@field selectedText string
---@field selectionSource vantage.SelectionSource
---@field range { startLine: integer, endLine: integer }

---Returns the cursor's line, at least 1. Neovim reports 0 while it runs the commands of its own command line.
---@param win integer
---@return integer
local function cursor_line(win)
  return math.max(1, api.nvim_win_get_cursor(win)[1])
end

---Returns the windows, the most recently used first. In a chat's own tab page, those of the previous tab page follow.
---@return integer[]
function M.recent_windows()
  local windows = { api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }
  vim.list_extend(windows, api.nvim_tabpage_list_wins(0))
  local origin = vim.t.vantage_chat and api.nvim_list_tabpages()[vim.fn.tabpagenr("#")]
  if origin then
    table.insert(windows, api.nvim_tabpage_get_win(origin))
    vim.list_extend(windows, api.nvim_tabpage_list_wins(origin))
  end
  return vim.tbl_filter(function(win)
    return win ~= 0
  end, windows)
end

---Returns the window of the file that the user works on, even while the cursor is in a chat or a float.
---@return integer?
function M.file_window()
  for _, win in ipairs(M.recent_windows()) do
    if buffers.file(api.nvim_win_get_buf(win)) then
      return win
    end
  end
end

---@param buf? integer By default, the file that the user works on.
---@return vantage.Place
function M.place(buf)
  local cwd = vim.fn.getcwd()
  local path = buffers.file(buf or api.nvim_win_get_buf(M.file_window() or 0))
  if path then
    for folder in vim.fs.parents(path) do
      if vim.fn.isdirectory(folder) == 1 then
        return { workspace = folder, cwd = cwd }
      end
    end
  end
  return { workspace = cwd, cwd = cwd }
end

---Returns the workspace root that the daemon will choose, for callers that cannot wait for the daemon.
---@return string
function M.root()
  local place = M.place()
  local folder = vim.uv.fs_realpath(place.workspace) or place.workspace
  local marker = vim.fs.find(".git", { path = folder, upward = true })[1]
  return marker and vim.fs.dirname(marker) or place.cwd
end

---@return integer? first
---@return integer? last
function M.visual_range()
  if api.nvim_get_mode().mode:match("^[vV\22sS\19]") then
    local anchor = vim.fn.line("v")
    local cursor = vim.fn.line(".")
    return math.min(anchor, cursor), math.max(anchor, cursor)
  end
end

---@param opts vantage.CommandOpts
---@return vantage.SelectionSource source
---@return integer first
---@return integer last
function M.lines(opts)
  if opts.line1 and opts.range ~= 0 then
    local count = api.nvim_buf_line_count(0)
    local one = opts.line1 or 1
    local other = opts.line2 or opts.line1 or 1
    one, other = math.max(1, math.min(one, count)), math.max(1, math.min(other, count))
    return "range", math.min(one, other), math.max(one, other)
  end
  local first, last = M.visual_range()
  if first and last then
    return "visual", first, last
  end
  return "cursor", cursor_line(0), cursor_line(0)
end

---Returns the lines that a command is about, and leaves Visual mode as an operator would.
---@param opts vantage.CommandOpts
---@return vantage.Context context
---@return string label Such as `main.lua:3-7`.
function M.take_code(opts)
  local source, first, last = M.lines(opts)
  if M.visual_range() then
    vim.cmd.normal({ vim.keycode("<Esc>"), bang = true })
  end
  local buf = 0
  -- A follow-up that is typed in an answer or in the chat is still about the user's file.
  local win = source == "cursor" and vim.b.vantage_buffer and M.file_window()
  if win then
    buf, first = api.nvim_win_get_buf(win), cursor_line(win)
    last = first
  end
  return M.code(buf, first, last)
end

---@param buf integer
---@param first integer
---@param last integer
---@return vantage.Context context
---@return string label
function M.code(buf, first, last)
  -- A copy of a file, such as a tour's pane, is sent under the file's path, so that the same privacy rules apply.
  local name = vim.b[buf].vantage_copy_of or api.nvim_buf_get_name(buf)
  local filetype = vim.bo[buf].filetype
  local context = {
    type = "code",
    path = name ~= "" and name or nil,
    language = filetype ~= "" and filetype or nil,
    text = unsaved.contents(buf),
    range = { start = first, ["end"] = last },
    version = vim.b[buf].vantage_version,
  }
  local lines = first == last and first or first .. "-" .. last
  return context, (name ~= "" and vim.fs.basename(name) or "[No Name]") .. ":" .. lines
end

---@return vantage.Context?
function M.focus()
  local win = M.file_window()
  return win and { type = "focus", path = buffers.file(api.nvim_win_get_buf(win)), line = cursor_line(win) }
end

---@param opts vantage.CommandOpts
---@return vantage.Params
function M.params(opts)
  local source, first, last = M.lines(opts)
  local lines = api.nvim_buf_get_lines(0, 0, -1, false)
  return {
    workspaceRoot = M.root(),
    filePath = api.nvim_buf_get_name(0),
    language = vim.bo.filetype,
    text = table.concat(lines, "\n"),
    selectedText = table.concat(lines, "\n", first, last),
    selectionSource = source,
    range = { startLine = first, endLine = last },
  }
end

return M
