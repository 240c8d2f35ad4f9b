-- The daemon knows only paths. This maps them to buffers and back.
local api = vim.api

local M = {}

---Made-up paths, under which buffers that are no file's take edits.
---@type table<integer, string>
local stand_ins = {}

---@param buf integer
---@return string? path If the buffer is a file's.
function M.file(buf)
  local name = api.nvim_buf_get_name(buf)
  return vim.bo[buf].buftype == "" and vim.startswith(name, "/") and name or nil
end

---@param buf integer
---@return string? path The file's, or else the one made up for the buffer.
function M.name(buf)
  return M.file(buf) or stand_ins[buf]
end

---@param buf integer
---@return string? path With links followed, as the daemon reports it.
function M.real(buf)
  local name = M.name(buf)
  return name and vim.fn.resolve(name)
end

---Whether the disk lacks the buffer's text.
---@param buf integer
---@return boolean
function M.is_unsaved(buf)
  if M.file(buf) then
    return vim.bo[buf].modified
  end
  return stand_ins[buf] ~= nil
end

---@return integer[]
function M.loaded()
  return vim.tbl_filter(api.nvim_buf_is_loaded, api.nvim_list_bufs())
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

---Another editor's swap file is no reason to stop the user with a question.
---@param buf integer
function M.load(buf)
  local shortmess = vim.o.shortmess
  vim.opt.shortmess:append("A")
  local loaded, fault = pcall(vim.fn.bufload, buf)
  vim.o.shortmess = shortmess
  assert(loaded, fault)
end

---Gives a buffer that is no file's a path in `folder`, until it is unloaded or named.
---@param buf integer
---@param folder string
---@param on_release fun(path: string)
---@return string path
function M.stand_in(buf, folder, on_release)
  if not stand_ins[buf] then
    local path = vim.fs.joinpath(folder, ("unsaved-buffer-%d-%d"):format(vim.uv.os_getpid(), buf))
    stand_ins[buf] = path
    api.nvim_create_autocmd({ "BufUnload", "BufFilePost", "BufWritePost" }, {
      buffer = buf,
      callback = function(event)
        if stand_ins[buf] == path and (event.event == "BufUnload" or M.file(buf)) then
          stand_ins[buf] = nil
          vim.schedule_wrap(on_release)(path)
        end
        return stand_ins[buf] == nil
      end,
    })
  end
  return stand_ins[buf]
end

---@return { path: string, modified: boolean, view: integer[]? }[] files `view` has the top, cursor and bottom lines.
function M.open_files()
  local files = {}
  for _, buf in ipairs(M.loaded()) do
    local path, win = M.file(buf), vim.fn.win_findbuf(buf)[1]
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
