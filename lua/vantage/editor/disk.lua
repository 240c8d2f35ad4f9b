-- Updates buffers after the daemon has changed, renamed or removed their files. Neovim shows no prompt, then or later.
local buffers = require("vantage.editor.buffers")
local journal = require("vantage.editor.journal")
local notify = require("vantage.ui.notify")

local api = vim.api
local M = {}

---@param scope table Such as `vim.go`.
---@param values table<string, any>
---@param work fun()
local function with_options(scope, values, work)
  local before = {}
  for name, value in pairs(values) do
    before[name], scope[name] = scope[name], value
  end
  local ok, failure = pcall(work)
  for name, value in pairs(before) do
    scope[name] = value
  end
  if not ok then
    error(failure, 0)
  end
end

---Runs an Ex command in a buffer, with `handler` as a temporary autocommand for `event`.
---@param buf integer
---@param command string
---@param event vim.api.keyset.events
---@param handler fun()
local function run_with_autocmd(buf, command, event, handler)
  local autocmd = api.nvim_create_autocmd(event, { buffer = buf, callback = handler })
  local ok, failure = pcall(api.nvim_buf_call, buf, function()
    vim.cmd(command)
  end)
  api.nvim_del_autocmd(autocmd)
  if not ok then
    error(failure, 0)
  end
end

---Tells Neovim that the file on disk is the version that the buffer was read from. Only a write does that, so this
---function fakes a write.
---@param buf integer
---@param modified boolean
function M.mark_in_sync(buf, modified)
  -- If 'eventignore' silences the handler, an "acwrite" buffer refuses the write, and so the file is safe.
  with_options(vim.bo[buf], { buftype = "acwrite" }, function()
    run_with_autocmd(buf, "silent keepalt lockmarks write!", "BufWriteCmd", function()
      vim.bo[buf].modified = modified
    end)
  end)
end

---@param buf integer
local function reload(buf)
  -- For a file that did not exist before, `:checktime` would ask whether to load it.
  local is_empty = api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf)) <= 1
  local command = is_empty and "silent keepalt edit" or "silent checktime " .. buf
  -- 'autoread' would keep the old encoding and line endings, and a long file would lose its undo history.
  with_options(vim.go, { autoread = false, undoreload = -1 }, function()
    run_with_autocmd(buf, command, "FileChangedShell", function()
      vim.v.fcs_choice = "edit"
    end)
  end)
end

---Wipes a buffer out, and leaves its windows open.
---@param buf integer
---@param replacement? integer The buffer to show instead. By default it is a new one, so that typed keys reach no other
---file.
local function wipe_out(buf, replacement)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    replacement = replacement or api.nvim_create_buf(true, false)
    vim.wo[win].winfixbuf = false
    api.nvim_win_set_buf(win, replacement)
  end
  if api.nvim_buf_is_valid(buf) then
    api.nvim_buf_delete(buf, {})
  end
end

---@param name string
---@param except integer
---@return integer? buf Another buffer with that name, loaded or not.
local function find_by_name(name, except)
  return vim.iter(api.nvim_list_bufs()):find(function(buf)
    return buf ~= except and api.nvim_buf_get_name(buf) == name
  end)
end

---@param buf integer
---@param path string
local function rename(buf, path)
  local old_name = api.nvim_buf_get_name(buf)
  local existing = find_by_name(path, buf)
  if existing then
    wipe_out(existing, buf)
  end
  local servers = package.loaded["vim.lsp"] and vim.lsp.get_clients({ bufnr = buf }) or {}
  for _, server in ipairs(servers) do
    vim.lsp.buf_detach_client(buf, server.id)
  end
  api.nvim_buf_call(buf, function()
    vim.cmd("silent keepalt file " .. vim.fn.fnameescape(path))
  end)
  M.mark_in_sync(buf, vim.bo[buf].modified)
  -- `:file` leaves a buffer behind under the old name.
  local leftover = find_by_name(old_name, buf)
  if leftover then
    wipe_out(leftover)
  end
  local filetype = vim.filetype.match({ buf = buf })
  if filetype and filetype ~= vim.bo[buf].filetype then
    vim.bo[buf].filetype = filetype
    return
  end
  for _, server in ipairs(servers) do
    vim.lsp.buf_attach_client(buf, server.id)
  end
end

---@param event { type: "changed"|"renamed", path: string, from: string, to: string }
function M.follow(event)
  local buf = buffers.find(event.path or event.from)
  if not buf or not buffers.file(buf) then
    return
  elseif vim.fn.getcmdwintype() ~= "" and not vim.uv.fs_stat(event.path or event.from) then
    -- No buffer can be wiped out while the command-line window is open.
    api.nvim_create_autocmd("CmdwinLeave", {
      once = true,
      callback = vim.schedule_wrap(function()
        M.follow(event)
      end),
    })
  elseif event.type == "renamed" then
    rename(buf, event.to)
  elseif vim.bo[buf].modified then
    notify.info(("%s changed on disk. Your unsaved text stays."):format(vim.fs.basename(event.path)))
  elseif vim.uv.fs_stat(event.path) then
    journal.as_daemon(function()
      reload(buf)
    end)
  else
    wipe_out(buf)
  end
end

return M
