-- One WebSocket over the daemon's Unix socket. Handlers run on the main loop.
local frames = require("vantage.daemon.frames")

local uv = vim.uv

---How long waiting messages may occupy the main loop before keys and redraws get a turn.
local SLICE_NS = 2e6

---This id stays the same across connections, so the daemon knows which editor holds which unsaved hunks.
local EDITOR_ID = vim.text.hexencode(assert(uv.random(12)))

-- The key can be constant. It only protects against HTTP caches, and a Unix socket has none.
local UPGRADE = table.concat({
  "GET /v1/ws?editor=" .. EDITOR_ID .. " HTTP/1.1",
  "Host: localhost",
  "Connection: Upgrade",
  "Upgrade: websocket",
  "Sec-WebSocket-Version: 13",
  "Sec-WebSocket-Key: dmFudGFnZS1mb3ItbnZpbQ==",
  "\r\n",
}, "\r\n")

---@class vantage.SocketHandlers
---@field on_open fun()
---@field on_message fun(payload: string)
---@field on_close fun(err: string?) Runs once, even if the socket never opened. `err` is nil after an orderly
---close.

---@class vantage.Socket
---@field private pipe uv.uv_pipe_t
---@field private handlers vantage.SocketHandlers
---@field private decoder vantage.Decoder
---@field private handshake string? The handshake response so far. Nil once it is complete.
---@field private err string? Why no more bytes will come.
---@field private is_drain_scheduled boolean Whether `drain` is scheduled.
local Socket = {}
Socket.__index = Socket

---@param path string
---@param handlers vantage.SocketHandlers
---@return vantage.Socket
function Socket.connect(path, handlers)
  local pipe = assert(uv.new_pipe())
  local self = setmetatable(
    { pipe = pipe, handlers = handlers, decoder = frames.decoder(), handshake = "", is_drain_scheduled = false },
    Socket
  )
  pipe:connect(path, function(refused)
    if refused or pipe:is_closing() then
      return self:receive(refused)
    end
    pipe:write(UPGRADE)
    pipe:read_start(function(err, chunk)
      self:receive(err, chunk)
    end)
  end)
  return self
end

---Sends a binary message, since a buffer's text need not be UTF-8.
---@param payload string
function Socket:send(payload)
  if not self.pipe:is_closing() then
    self.pipe:write({ frames.header(frames.BINARY, #payload), payload })
  end
end

---@private
---@return boolean
function Socket:is_open()
  return not self.handshake and not self.err and not self.pipe:is_closing()
end

---Blocks until the socket has opened or failed. No handler runs meanwhile.
---@param timeout_ms integer
---@return boolean is_open
function Socket:wait_until_open(timeout_ms)
  vim.wait(timeout_ms, function()
    return not self.handshake or self.err ~= nil
  end, 1, true)
  return self:is_open()
end

---Blocks until everything that was sent is in the socket. No handler runs meanwhile.
---@param timeout_ms integer
function Socket:flush(timeout_ms)
  vim.wait(timeout_ms, function()
    return not self:is_open() or self.pipe:get_write_queue_size() == 0
  end, 1, true)
end

---@package
---@param err string?
---@param chunk string?
function Socket:receive(err, chunk)
  if not chunk then
    self.err = err or "the connection closed"
  elseif self.handshake then
    self:read_handshake(self.handshake .. chunk)
  else
    self.decoder:feed(chunk)
  end
  if not self.is_drain_scheduled then
    self.is_drain_scheduled = true
    vim.schedule(function()
      self:drain()
    end)
  end
end

---@private
---@param handshake string
function Socket:read_handshake(handshake)
  self.handshake = handshake
  local _, last = handshake:find("\r\n\r\n", 1, true)
  if last and handshake:match("^HTTP/1%.1 101") then
    self.handshake = nil
    self.decoder:feed(handshake:sub(last + 1))
    vim.schedule(self.handlers.on_open)
  elseif last then
    self.err = "it answered " .. handshake:match("^[^\r]*")
  end
end

---@private
function Socket:drain()
  local deadline = uv.hrtime() + SLICE_NS
  while not self.pipe:is_closing() do
    local opcode, payload = self.decoder:next()
    if not opcode then
      self.is_drain_scheduled = false
      return self.err and self:close(self.err)
    elseif opcode == frames.CLOSE then
      return self:close()
    elseif opcode == frames.PING then
      self.pipe:write({ frames.header(frames.PONG, #payload), payload })
    elseif opcode ~= frames.PONG then
      -- A user's callback may fail, which must not stop the other streams.
      local ok, failure = xpcall(self.handlers.on_message, debug.traceback, payload)
      if not ok then
        require("vantage.ui.notify").error(tostring(failure))
      end
    end
    if uv.hrtime() > deadline then
      vim.defer_fn(function()
        self:drain()
      end, 1)
      return
    end
  end
end

---@param err string?
function Socket:close(err)
  if not self.pipe:is_closing() then
    self.pipe:close()
    self.handlers.on_close(err)
  end
end

return Socket
