-- Connects to a running daemon before the user's first Vantage command, so that the daemon knows about unsaved text
-- and saves. This connection starts no daemon, sends no request and shows nothing.
local Socket = require("vantage.daemon.socket")
local reports = require("vantage.daemon.reports")

local uv = vim.uv
local M = {}

---The socket's file appears a moment before the socket accepts connections, so there are several attempts.
local ATTEMPTS_MS = { 0, 20, 100, 500 }
---How long a save waits for the connection to open.
local CONNECT_MS = 1000
---A daemon that is stopping may accept connections and close them at once.
local RECONNECT_MS = 50

local is_replaced = false
local socket ---@type vantage.Socket? The socket that is open or opening.
local is_opening = false
local watchers = {} ---@type uv.uv_fs_event_t[]

---The paths at which a daemon's socket can appear, in order of preference. They match `daemon/config/src/paths`.
---@return string[]
local function socket_paths()
  if (vim.env.VANTAGE_HOME or "") ~= "" then
    return { vim.fs.joinpath(vim.fn.fnamemodify(vim.env.VANTAGE_HOME, ":p"), "daemon.sock") }
  end
  local data_home = (vim.env.XDG_DATA_HOME or ""):match("^/.*") or vim.fs.normalize("~/.local/share")
  local host = assert(uv.os_gethostname()):gsub("[^%w._-]", "_"):lower()
  return { vim.fs.joinpath(data_home, "vantage/hosts", host, "socket"), vim.fs.joinpath(data_home, "vantage/socket") }
end

local function stop_watching()
  for _, watcher in ipairs(watchers) do
    watcher:close()
  end
  watchers = {}
end

---Watches for the first missing part of `path` to appear, or for `path` itself to be replaced.
---@param path string
local function watch(path)
  while path ~= "/" and not uv.fs_stat(vim.fs.dirname(path)) do
    path = vim.fs.dirname(path)
  end
  local awaited = vim.fs.basename(path)
  local watcher = assert(uv.new_fs_event())
  table.insert(watchers, watcher)
  watcher:start(vim.fs.dirname(path), {}, function(_, name)
    for _, delay in ipairs(name == awaited and ATTEMPTS_MS or {}) do
      vim.defer_fn(M.start, delay)
    end
  end)
end

local function watch_all()
  local old_watchers = watchers
  watchers = {}
  vim.iter(socket_paths()):each(watch)
  for _, watcher in ipairs(old_watchers) do
    watcher:close()
  end
end

---@param path string
local function connect(path)
  local own ---@type vantage.Socket
  local has_opened = false
  own = Socket.connect(path, {
    on_open = function()
      has_opened = true
      is_opening = false
      if socket == own then
        stop_watching()
        reports.use(own)
      end
    end,
    on_message = function(payload)
      local frame = vim.json.decode(payload, { luanil = { object = true } })
      if frame.type == "call" then
        reports.answer(frame, own)
      end
    end,
    on_close = function()
      socket = nil
      if has_opened then
        vim.defer_fn(M.start, RECONNECT_MS)
      end
    end,
  })
  socket = own
  is_opening = true
end

---Connects if a daemon is running, and otherwise as soon as one starts.
function M.start()
  if is_replaced or socket then
    return
  end
  watch_all()
  local path = vim.iter(socket_paths()):find(uv.fs_stat)
  if path then
    connect(path)
  end
end

---Like `start`, but waits for the connection if a daemon is running.
function M.connect_now()
  M.start()
  if socket and is_opening then
    -- Only one save waits, in case the daemon does not answer.
    is_opening = false
    if socket:wait_until_open(CONNECT_MS) then
      reports.use(socket)
    end
  end
end

---Closes this connection for good, because the connection of `client.lua` has opened.
function M.stop()
  is_replaced = true
  stop_watching()
  if socket then
    socket:close()
  end
end

return M
