-- Maps paths to buffers and back. The daemon knows only paths.
local api = vim.api

local M = {}

---Placeholder paths, by buffer. They let the daemon edit a buffer that has no file.
---@type table<integer, string>
local placeholder_paths = {}

---@param buf integer
---@return string? path Nil if the buffer has no file.
function M.file(buf)
  local name = api.nvim_buf_get_name(buf)
  return vim.bo[buf].buftype == "" and vim.startswith(name, "/") and name or nil
end

---@param buf integer
---@return string? path The path of the buffer's file, or its placeholder path.
function M.name(buf)
  return M.file(buf) or placeholder_paths[buf]
end

---@param buf integer
---@return string? path The path with symlinks resolved, as the daemon reports it.
function M.real(buf)
  local name = M.name(buf)
  return name and vim.fn.resolve(name)
end

---Whether the buffer has text that is not on disk.
---@param buf integer
---@return boolean
function M.is_unsaved(buf)
  if M.file(buf) then
    return vim.bo[buf].modified
  end
  return placeholder_paths[buf] ~= nil
end

---@return integer[]
function M.loaded()
  return vim.tbl_filter(api.nvim_buf_is_loaded, api.nvim_list_bufs())
end

---@return string[] paths The path of each loaded buffer that has one.
function M.names()
  local paths = {}
  for _, buf in ipairs(M.loaded()) do
    paths[#paths + 1] = M.name(buf)
  end
  return paths
end

---Use this in place of `find` to look up many paths.
---@return table<string, integer> buffers The loaded buffers, by their names and by their real paths.
function M.by_path()
  local found = {}
  for _, buf in ipairs(M.loaded()) do
    local name = M.name(buf)
    if name then
      local real = vim.fn.resolve(name)
      found[real] = found[real] or buf
      found[name] = buf
    end
  end
  return found
end

---@param path string A buffer's name, or its real path.
---@return integer? buf
function M.find(path)
  local loaded = M.loaded()
  return vim.iter(loaded):find(function(buf)
    return M.name(buf) == path
  end) or vim.iter(loaded):find(function(buf)
    return M.real(buf) == path
  end)
end

---Loads a buffer, without the question that another editor's swap file would cause.
---@param buf integer
function M.load(buf)
  local shortmess = vim.o.shortmess
  vim.opt.shortmess:append("A")
  local loaded, err = pcall(vim.fn.bufload, buf)
  vim.o.shortmess = shortmess
  assert(loaded, err)
end

---Gives a buffer that has no file a placeholder path in `folder`. The path lasts until the buffer is unloaded or named.
---@param buf integer
---@param folder string
---@param on_release fun(path: string)
---@return string path
function M.placeholder_path(buf, folder, on_release)
  if not placeholder_paths[buf] then
    local path = vim.fs.joinpath(folder, ("unsaved-buffer-%d-%d"):format(vim.uv.os_getpid(), buf))
    placeholder_paths[buf] = path
    api.nvim_create_autocmd({ "BufUnload", "BufFilePost", "BufWritePost" }, {
      buffer = buf,
      callback = function(event)
        if placeholder_paths[buf] == path and (event.event == "BufUnload" or M.file(buf)) then
          placeholder_paths[buf] = nil
          vim.schedule_wrap(on_release)(path)
        end
        return placeholder_paths[buf] == nil
      end,
    })
  end
  return placeholder_paths[buf]
end

---@return { path: string, modified: boolean, view: integer[]? }[] files `view` has the top, cursor and bottom lines.
function M.open_files()
  local files = {}
  for _, buf in ipairs(M.loaded()) do
    local path = M.file(buf)
    local win = vim.fn.win_findbuf(buf)[1]
    if path and (win or vim.bo[buf].buflisted) then
      local view = win and { vim.fn.line("w0", win), vim.fn.line(".", win), vim.fn.line("w$", win) }
      table.insert(files, { path = path, modified = vim.bo[buf].modified, view = view })
    end
  end
  return files
end

---Writes the buffers of these files, if they have unsaved changes.
---@param paths string[]
function M.save(paths)
  for _, path in ipairs(paths) do
    local buf = M.find(path)
    if buf then
      api.nvim_buf_call(buf, function()
        vim.cmd.update({ mods = { silent = true } })
      end)
    end
  end
end

return M
