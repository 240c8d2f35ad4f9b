-- WebSocket framing (RFC 6455), as a client needs it. No I/O.
local M = {}

M.CONTINUATION, M.BINARY, M.CLOSE, M.PING, M.PONG = 0, 2, 8, 9, 10

local FINAL, MASKED = 0x80, 0x80
local LONGEST_HEADER = 10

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

---The header to send before a payload of `length` bytes.
---Masks protect proxies and a Unix socket has none, so the key is zero, which leaves the payload as it is.
---@param opcode integer
---@param length integer
---@return string
function M.header(opcode, length)
  local size = length < 126 and string.char(MASKED + length)
    or length < 65536 and string.char(MASKED + 126) .. big_endian(length, 2)
    or string.char(MASKED + 127) .. big_endian(length, 8)
  return string.char(FINAL + opcode) .. size .. "\0\0\0\0"
end

---Turns a server's bytes, cut anywhere, into messages, in time linear in their size.
---@class vantage.Decoder
---@field private data string
---@field private offset integer How much of `data` is consumed.
---@field private chunks string[] What came after `data`.
---@field private available integer Unconsumed bytes, `chunks` included.
---@field private fragments string[]
---@field private opcode integer Of the message that `fragments` begin.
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

---Makes the next `count` bytes, which have arrived, part of `data`.
---@private
---@param count integer
function Decoder:gather(count)
  if #self.data - self.offset < count then
    self.data = self.data:sub(self.offset + 1) .. table.concat(self.chunks)
    self.offset, self.chunks = 0, {}
  end
end

---@private
---@return integer? head The first byte of the next frame, if all of the frame is here.
---@return string payload
function Decoder:frame()
  if self.available < 2 then
    return nil, ""
  end
  self:gather(math.min(self.available, LONGEST_HEADER))
  local head, length = self.data:byte(self.offset + 1, self.offset + 2)
  local header = length == 127 and 10 or length == 126 and 4 or 2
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
  self.offset, self.available = start + length, self.available - header - length
  return head, self.data:sub(start + 1, start + length)
end

---@return integer? opcode Of the next whole message, if there is one.
---@return string payload
function Decoder:next()
  while true do
    local head, payload = self:frame()
    if not head then
      return nil, ""
    end
    local opcode, final = head % 16, head >= FINAL
    if final and opcode ~= M.CONTINUATION then
      return opcode, payload
    elseif opcode ~= M.CONTINUATION then
      self.opcode = opcode
    end
    self.fragments[#self.fragments + 1] = payload
    if final then
      payload, self.fragments = table.concat(self.fragments), {}
      return self.opcode, payload
    end
  end
end

return M
