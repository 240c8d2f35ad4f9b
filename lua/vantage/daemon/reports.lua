-- Keeps the daemon informed about this Neovim's buffers, and answers its calls.
local buffers = require("vantage.editor.buffers")
local calls = require("vantage.daemon.calls")
local frames = require("vantage.daemon.frames")
local unsaved = require("vantage.editor.unsaved")

local api = vim.api
local M = {}

---How long a save waits for a daemon that has stopped reading its socket.
local FLUSH_MS = 500

local socket ---@type vantage.Socket?
local reported_unsaved ---@type string[]?
local reported_names ---@type string[]?
local reported_folder ---@type string? Nil while the daemon believes that this Neovim has no language servers.
local is_suspended = false

---Reports which files are loaded and which are unsaved, and whether there are language servers, if any of that has
---changed.
function M.update()
  if not socket then
    return
  end
  local names = buffers.names()
  if not vim.deep_equal(names, reported_names) then
    reported_names = names
    local paths = vim.list_extend(vim.tbl_map(vim.fn.resolve, names), names)
    socket:send(vim.json.encode({ type = "open", paths = paths }))
  end
  local paths = unsaved.paths()
  if not vim.deep_equal(paths, reported_unsaved) then
    reported_unsaved = paths
    socket:send(vim.json.encode({ type = "modified", paths = paths }))
  end
  local folder = package.loaded["vim.lsp"] and not is_suspended and vim.fn.resolve(vim.fn.getcwd()) or nil
  if folder ~= reported_folder then
    socket:send(vim.json.encode({ type = "language_servers", available = folder ~= nil, folder = folder or "" }))
    reported_folder = folder
  end
end

---Sends all reports to this socket from now on.
---@param open_socket vantage.Socket
function M.use(open_socket)
  socket = open_socket
  reported_unsaved = nil
  reported_names = nil
  reported_folder = nil
  M.update()
end

---Sends a frame, and returns once it is in the socket. Does nothing if no daemon is connected.
---@param frame table
function M.send_now(frame)
  if socket then
    M.update()
    socket:send(vim.json.encode(frame))
    socket:flush(FLUSH_MS)
  end
end

---@param call vantage.Call
---@param caller vantage.Socket
function M.answer(call, caller)
  calls.answer(call, function(reply)
    local payload = vim.json.encode(reply)
    if #payload > frames.MAX_BYTES then
      payload = vim.json.encode({ type = "reply", id = call.id, error = "The buffer's text is over 32 MiB." })
    end
    -- The call may have changed a buffer other than the current one.
    M.update()
    caller:send(payload)
  end)
end

local is_update_scheduled = false

api.nvim_create_autocmd({ "BufModifiedSet", "BufReadPost", "BufNewFile", "BufWritePost", "BufFilePost", "BufUnload" }, {
  group = api.nvim_create_augroup("vantage.reports", {}),
  callback = function(event)
    if vim.bo[event.buf].buftype ~= "" then
      return
    elseif event.event == "BufReadPost" then
      -- The buffer's name may be a link that now leads to another file.
      reported_names = nil
    end
    if not is_update_scheduled then
      is_update_scheduled = true
      vim.schedule(function()
        is_update_scheduled = false
        M.update()
      end)
    end
  end,
})

api.nvim_create_autocmd({ "LspAttach", "DirChanged", "VimSuspend", "VimResume" }, {
  group = "vantage.reports",
  callback = function(event)
    is_suspended = event.event == "VimSuspend"
    M.update()
    if socket and is_suspended then
      socket:flush(FLUSH_MS)
    end
  end,
})

return M
