-- Updates buffers after the daemon has changed, renamed or removed their files. Neovim shows no prompt, then or later.
local buffers = require("vantage.editor.buffers")
local journal = require("vantage.editor.journal")
local notify = require("vantage.ui.notify")

local api = vim.api
local M = {}

---How long reloads may occupy the main loop before keys and redraws get a turn.
local SLICE_NS = 5e6
local PAUSE_MS = 1

---@alias vantage.FileEvent { type: "changed"|"renamed"|"many_changed", path: string, from: string, to: string, paths: string[] }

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
  vim.b[buf].vantage_file_mtime = (vim.uv.fs_stat(api.nvim_buf_get_name(buf)) or {}).mtime
end

---@param buf integer
---@param force? boolean Reloads even if Neovim sees no change to the file.
local function reload(buf, force)
  -- For a file that did not exist before, `:checktime` would ask whether to load it.
  local is_empty = api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf)) <= 1
  local command = (force or is_empty) and "silent keepalt edit" or "silent checktime " .. buf
  -- 'autoread' would keep the old encoding and line endings, and a long file would lose its undo history.
  with_options(vim.go, { autoread = false, undoreload = -1 }, function()
    journal.as_daemon(function()
      run_with_autocmd(buf, command, "FileChangedShell", function()
        vim.v.fcs_choice = "edit"
      end)
    end)
  end)
end

---@param bufs integer[]
local function tell_unsaved_text_stays(bufs)
  if #bufs > 0 then
    local subject = #bufs == 1 and vim.fs.basename(api.nvim_buf_get_name(bufs[1])) or #bufs .. " files"
    notify.info(("%s changed on disk. Your unsaved text stays."):format(subject))
  end
end

---Brings a buffer that has just got its file's new name up to date with that file.
---@param buf integer
local function sync_after_rename(buf)
  local known_mtime = vim.b[buf].vantage_file_mtime
  local stat = vim.uv.fs_stat(api.nvim_buf_get_name(buf))
  local is_modified = vim.bo[buf].modified
  if not stat or vim.deep_equal(known_mtime, stat.mtime) or is_modified and not known_mtime then
    M.mark_in_sync(buf, is_modified)
  elseif is_modified then
    -- The buffer is not marked as in sync, so `:write` needs a ! to overwrite the change.
    tell_unsaved_text_stays({ buf })
  else
    reload(buf, true)
  end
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
  sync_after_rename(buf)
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

---Runs `action` now, or else when the command-line window closes. No buffer can be wiped out while it is open.
---@param action fun()
local function outside_command_window(action)
  if vim.fn.getcmdwintype() == "" then
    return action()
  end
  api.nvim_create_autocmd("CmdwinLeave", { once = true, callback = vim.schedule_wrap(action) })
end

---@param buf integer
---@return boolean
local function can_follow(buf)
  return api.nvim_buf_is_loaded(buf) and buffers.file(buf) ~= nil and not vim.bo[buf].modified
end

---Reloads an unmodified buffer, or wipes it out if its file is gone.
---@param buf integer
local function refresh(buf)
  if can_follow(buf) and vim.uv.fs_stat(api.nvim_buf_get_name(buf)) then
    return reload(buf)
  end
  outside_command_window(function()
    if can_follow(buf) and not vim.uv.fs_stat(api.nvim_buf_get_name(buf)) then
      wipe_out(buf)
    elseif can_follow(buf) then
      reload(buf)
    end
  end)
end

---Refreshes the buffers a few at a time. A buffer that fails does not stop the others.
---@param bufs integer[] The function empties this list.
---@param done fun()
local function refresh_all(bufs, done)
  local deadline = vim.uv.hrtime() + SLICE_NS
  -- An autocommand that is waiting expects its buffer not to change.
  while #bufs > 0 and vim.uv.hrtime() < deadline and vim.fn.state("x") == "" do
    local ok, failure = pcall(refresh, table.remove(bufs))
    if not ok then
      notify.error("Cannot reload a changed file: " .. tostring(failure))
    end
  end
  if #bufs == 0 then
    return done()
  end
  vim.defer_fn(function()
    refresh_all(bufs, done)
  end, PAUSE_MS)
end

---@param from string
---@param to string
local function follow_rename(from, to)
  local buf = buffers.find(from)
  if buf and buffers.file(buf) then
    rename(buf, to)
  elseif buffers.find(to) then
    refresh(assert(buffers.find(to)))
  end
end

---Updates the loaded buffers that the event is about. It opens no buffer.
---@param event vantage.FileEvent
---@param done fun()
function M.follow(event, done)
  if event.type == "renamed" then
    outside_command_window(function()
      follow_rename(event.from, event.to)
    end)
    return done()
  end
  local loaded = buffers.by_path()
  local unmodified = {}
  local modified = {}
  for _, path in ipairs(event.paths or { event.path }) do
    local buf = loaded[path]
    if buf and buffers.file(buf) then
      table.insert(vim.bo[buf].modified and modified or unmodified, buf)
    end
  end
  tell_unsaved_text_stays(modified)
  refresh_all(unmodified, done)
end

return M
