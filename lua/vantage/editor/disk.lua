-- Has buffers follow what the daemon did to their files, with no prompt then or later.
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

---Runs an Ex command in a buffer while `handler` answers one of its events.
---@param buf integer
---@param command string
---@param event vim.api.keyset.events
---@param handler fun()
local function run_handling(buf, command, event, handler)
  local autocmd = api.nvim_create_autocmd(event, { buffer = buf, callback = handler })
  local ok, failure = pcall(api.nvim_buf_call, buf, function()
    vim.cmd(command)
  end)
  api.nvim_del_autocmd(autocmd)
  if not ok then
    error(failure, 0)
  end
end

---Has Neovim take the file as it is now for the one that it read. Only a write does that, so this fakes one.
---@param buf integer
---@param modified boolean
function M.adopt(buf, modified)
  -- Should 'eventignore' silence the handler, such a buffer refuses the write instead of making it.
  with_options(vim.bo[buf], { buftype = "acwrite" }, function()
    run_handling(buf, "silent keepalt lockmarks write!", "BufWriteCmd", function()
      vim.bo[buf].modified = modified
    end)
  end)
end

---@param buf integer
local function reload(buf)
  -- Of a file that did not exist, `:checktime` would ask whether to load it.
  local is_empty = api.nvim_buf_get_offset(buf, api.nvim_buf_line_count(buf)) <= 1
  local command = is_empty and "silent keepalt edit" or "silent checktime " .. buf
  -- 'autoread' would keep the old encoding and line endings, and a long file would lose its undo history.
  with_options(vim.go, { autoread = false, undoreload = -1 }, function()
    run_handling(buf, command, "FileChangedShell", function()
      vim.v.fcs_choice = "edit"
    end)
  end)
end

---Wipes a buffer out, and leaves its windows open.
---@param buf integer
---@param successor? integer By default an empty buffer, since keys that are on their way must reach no other file.
local function retire(buf, successor)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    successor = successor or api.nvim_create_buf(true, false)
    vim.wo[win].winfixbuf = false
    api.nvim_win_set_buf(win, successor)
  end
  if api.nvim_buf_is_valid(buf) then
    api.nvim_buf_delete(buf, {})
  end
end

---@param name string
---@param except integer
---@return integer? buf Loaded or not.
local function namesake(name, except)
  return vim.iter(api.nvim_list_bufs()):find(function(buf)
    return buf ~= except and api.nvim_buf_get_name(buf) == name
  end)
end

---@param buf integer
---@param path string
local function rename(buf, path)
  local old_name, occupant = api.nvim_buf_get_name(buf), namesake(path, buf)
  if occupant then
    retire(occupant, buf)
  end
  local servers = package.loaded["vim.lsp"] and vim.lsp.get_clients({ bufnr = buf }) or {}
  for _, server in ipairs(servers) do
    vim.lsp.buf_detach_client(buf, server.id)
  end
  api.nvim_buf_call(buf, function()
    vim.cmd("silent keepalt file " .. vim.fn.fnameescape(path))
  end)
  M.adopt(buf, vim.bo[buf].modified)
  -- `:file` leaves a buffer behind under the old name.
  local leftover = namesake(old_name, buf)
  if leftover then
    retire(leftover)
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
    retire(buf)
  end
end

return M
