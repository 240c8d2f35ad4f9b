-- Encodes and decodes WebSocket frames (RFC 6455) for a client. This module does no I/O.
local M = {}

---The daemon closes the connection on a larger message, and cannot say why.
M.MAX_BYTES = 32 * 1024 * 1024

M.CONTINUATION = 0
M.BINARY = 2
M.CLOSE = 8
M.PING = 9
M.PONG = 10

local FINAL = 0x80
local MASKED = 0x80
local LONGEST_HEADER = 10
---The size of a header whose length byte says that a longer length follows.
local HEADER_BYTES = { [126] = 4, [127] = LONGEST_HEADER }

---@param number integer
---@param width integer
---@return string
local function big_endian(number, width)
  local bytes = {}
  for index = width, 1, -1 do
    bytes[index] = number % 256
    number = math.floor(number / 256)
  end
  return string.char(unpack(bytes))
end

---@param length integer
---@return string
local function encode_length(length)
  if length < 126 then
    return string.char(MASKED + length)
  elseif length < 65536 then
    return string.char(MASKED + 126) .. big_endian(length, 2)
  end
  return string.char(MASKED + 127) .. big_endian(length, 8)
end

---Returns the header to send before a payload of `length` bytes. The mask is zero, which leaves the payload unchanged.
---Masks protect proxies, and a Unix socket has none.
---@param opcode integer
---@param length integer
---@return string
function M.header(opcode, length)
  return string.char(FINAL + opcode) .. encode_length(length) .. "\0\0\0\0"
end

---Turns a server's bytes into messages, wherever the bytes were cut. The time is linear in their size.
---@class vantage.Decoder
---@field private data string
---@field private offset integer How much of `data` is consumed.
---@field private chunks string[] The bytes that arrived after `data`.
---@field private available integer Unconsumed bytes, `chunks` included.
---@field private fragments string[]
---@field private opcode integer The opcode of the message that `fragments` belong to.
local Decoder = {}
Decoder.__index = Decoder

---@return vantage.Decoder
function M.decoder()
  return setmetatable({ data = "", offset = 0, chunks = {}, available = 0, fragments = {}, opcode = 0 }, Decoder)
end

---@param chunk string
function Decoder:feed(chunk)
  self.chunks[#self.chunks + 1] = chunk
  self.available = self.available + #chunk
end

---Makes sure that `data` holds the next `count` bytes. They must have arrived.
---@private
---@param count integer
function Decoder:gather(count)
  if #self.data - self.offset < count then
    self.data = self.data:sub(self.offset + 1) .. table.concat(self.chunks)
    self.offset = 0
    self.chunks = {}
  end
end

---@private
---@return integer? head The first byte of the next frame. Nil until the whole frame has arrived.
---@return string payload
function Decoder:frame()
  if self.available < 2 then
    return nil, ""
  end
  self:gather(math.min(self.available, LONGEST_HEADER))
  local head, length = self.data:byte(self.offset + 1, self.offset + 2)
  local header = HEADER_BYTES[length] or 2
  if self.available < header then
    return nil, ""
  elseif header > 2 then
    length = 0
    for index = 3, header do
      length = length * 256 + self.data:byte(self.offset + index)
    end
  end
  if self.available < header + length then
    return nil, ""
  end
  self:gather(header + length)
  local start = self.offset + header
  self.offset = start + length
  self.available = self.available - header - length
  return head, self.data:sub(start + 1, start + length)
end

---@return integer? opcode The opcode of the next message. Nil until a whole message has arrived.
---@return string payload
function Decoder:next()
  while true do
    local head, payload = self:frame()
    if not head then
      return nil, ""
    end
    local opcode = head % 16
    local final = head >= FINAL
    if final and opcode ~= M.CONTINUATION then
      return opcode, payload
    elseif opcode ~= M.CONTINUATION then
      self.opcode = opcode
    end
    self.fragments[#self.fragments + 1] = payload
    if final then
      payload = table.concat(self.fragments)
      self.fragments = {}
      return self.opcode, payload
    end
  end
end

return M
