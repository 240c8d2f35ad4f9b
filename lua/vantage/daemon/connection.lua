-- Keeps the connection to the daemon: starts it on demand, again after a crash, and never after an orderly stop.
local Socket = require("vantage.daemon.socket")
local launch = require("vantage.daemon.launch")

local BACKOFF_MS = { 20, 200, 1000, 3000 }
---A connection that lasted this long was no part of a crash loop.
local STABLE_MS = 10000
---A socket's file appears a moment before it takes connections.
local SETTLE_MS = 50

---@class vantage.LinkHandlers
---@field on_open fun()
---@field on_close fun() Of a connection that was open.
---@field on_message fun(payload: string)
---@field on_failure fun(message: string) The link has given up until the next `open`.
---@field demand fun(): "request"|"stream"|"watch"|nil The most pressing thing that needs the daemon.

---@class vantage.Link
---@field socket vantage.Socket? Set while it is open.
---@field private handlers vantage.LinkHandlers
---@field private path string?
---@field private busy boolean Whether an attempt is under way or scheduled.
---@field private wanted boolean Whether a failed attempt is followed by a start.
---@field private failures integer
---@field private watcher uv.uv_fs_event_t?
local Link = {}
Link.__index = Link

---@param handlers vantage.LinkHandlers
---@return vantage.Link
function Link.new(handlers)
  return setmetatable({ handlers = handlers, busy = false, wanted = false, failures = 0 }, Link)
end

---Connects on a user's behalf.
function Link:open()
  self.wanted, self.failures = true, 0
  if not self.socket and not self.busy then
    self:start()
  end
end

---@private
function Link:start()
  self.busy = true
  launch.start(function(failure, path)
    if path then
      self.path = path
      self:dial()
    else
      self:retry(failure --[[@as string]], self.failures == 0)
    end
  end)
end

---@private
function Link:dial()
  self.busy = true
  local socket, opened_at ---@type vantage.Socket, integer?
  socket = Socket.connect(self.path, {
    on_message = self.handlers.on_message,
    on_open = function()
      self.socket, self.busy, self.wanted, opened_at = socket, false, true, vim.uv.now()
      if self.watcher then
        self.watcher:close()
        self.watcher = nil
      end
      self.handlers.on_open()
    end,
    on_close = function(fault)
      self.socket, self.busy = nil, false
      if opened_at and vim.uv.now() - opened_at > STABLE_MS then
        self.failures = 0
      end
      if opened_at then
        self.handlers.on_close()
      end
      local demand = self.handlers.demand()
      if demand == "request" or demand == "stream" and fault and self.wanted then
        self:retry(("Lost the daemon at %s: %s. See :checkhealth vantage."):format(self.path, fault or "it stopped"))
      elseif demand then
        self:watch()
      end
    end,
  })
end

---@private
---@param message string
---@param hopeless? boolean
function Link:retry(message, hopeless)
  self.failures = self.failures + 1
  local delay = not hopeless and BACKOFF_MS[self.failures]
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

---Waits, with no polling, for another client to start the daemon.
---@private
function Link:watch()
  self.wanted = false
  if self.watcher then
    return
  end
  local function knock()
    vim.defer_fn(function()
      if self.watcher and not self.busy then
        self:dial()
      end
    end, SETTLE_MS)
  end
  local socket_name = vim.fs.basename(self.path)
  self.watcher = assert(vim.uv.new_fs_event())
  self.watcher:start(vim.fn.fnamemodify(self.path, ":h"), {}, function(_, name)
    if name == socket_name then
      knock()
    end
  end)
  -- A successor may be there already.
  knock()
end

return Link
