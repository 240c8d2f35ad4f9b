-- Keeps the connection to the daemon. It starts the daemon on demand and after a crash, but not after an orderly stop.
local Socket = require("vantage.daemon.socket")
local launch = require("vantage.daemon.launch")

local BACKOFF_MS = { 20, 200, 1000, 3000 }
---A connection that lasts this long resets the count of failures.
local STABLE_MS = 10000
---A socket's file appears a moment before the socket accepts connections.
local SETTLE_MS = 50

---@class vantage.ConnectionHandlers
---@field on_open fun()
---@field on_close fun() Runs when an open connection closes.
---@field on_message fun(payload: string)
---@field on_failure fun(message: string) Connecting has failed, and is not tried again until the next `open`.
---@field demand fun(): "request"|"stream"|"watch"|nil Returns the most urgent kind of work that needs the daemon.

---@class vantage.Connection
---@field socket vantage.Socket? Set while the connection is open.
---@field private handlers vantage.ConnectionHandlers
---@field private path string?
---@field private busy boolean Whether an attempt to connect is running or scheduled.
---@field private may_restart boolean Whether the daemon should be started again if the connection fails.
---@field private failures integer
---@field private watcher uv.uv_fs_event_t?
local Connection = {}
Connection.__index = Connection

---@param handlers vantage.ConnectionHandlers
---@return vantage.Connection
function Connection.new(handlers)
  return setmetatable({ handlers = handlers, busy = false, may_restart = false, failures = 0 }, Connection)
end

---Connects because the user asked for something, and starts the daemon if necessary.
function Connection:open()
  self.may_restart = true
  self.failures = 0
  if not self.socket and not self.busy then
    self:start()
  end
end

---@private
function Connection:start()
  self.busy = true
  launch.start(function(failure, path)
    if path then
      self.path = path
      self:connect()
    else
      self:retry(failure --[[@as string]], self.failures == 0)
    end
  end)
end

---@private
function Connection:connect()
  self.busy = true
  local socket, opened_at ---@type vantage.Socket, integer?
  socket = Socket.connect(self.path, {
    on_message = self.handlers.on_message,
    on_open = function()
      self.socket, self.busy, self.may_restart, opened_at = socket, false, true, vim.uv.now()
      if self.watcher then
        self.watcher:close()
        self.watcher = nil
      end
      self.handlers.on_open()
    end,
    on_close = function(err)
      self.socket = nil
      self.busy = false
      if opened_at and vim.uv.now() - opened_at > STABLE_MS then
        self.failures = 0
      end
      if opened_at then
        self.handlers.on_close()
      end
      local demand = self.handlers.demand()
      if demand == "request" or demand == "stream" and err and self.may_restart then
        self:retry(("Lost the daemon at %s: %s. See :checkhealth vantage."):format(self.path, err or "it stopped"))
      elseif demand then
        self:watch()
      end
    end,
  })
end

---@private
---@param message string
---@param is_permanent? boolean
function Connection:retry(message, is_permanent)
  self.failures = self.failures + 1
  local delay = not is_permanent and BACKOFF_MS[self.failures]
  self.busy = delay and true or false
  if delay then
    vim.defer_fn(function()
      self:start()
    end, delay)
  else
    self.handlers.on_failure(message)
    if self.path and self.handlers.demand() then
      self:watch()
    end
  end
end

---Waits for another client to start the daemon, by watching the socket's folder.
---@private
function Connection:watch()
  self.may_restart = false
  if self.watcher then
    return
  end
  local function try_soon()
    vim.defer_fn(function()
      if self.watcher and not self.busy then
        self:connect()
      end
    end, SETTLE_MS)
  end
  local socket_name = vim.fs.basename(self.path)
  self.watcher = assert(vim.uv.new_fs_event())
  self.watcher:start(vim.fn.fnamemodify(self.path, ":h"), {}, function(_, name)
    if name == socket_name then
      try_soon()
    end
  end)
  -- A new daemon may be running already.
  try_soon()
end

return Connection
