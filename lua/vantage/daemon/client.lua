-- Sends requests and streams to the daemon. If the connection breaks, unfinished ones are sent again on the next.
local Connection = require("vantage.daemon.connection")
local background = require("vantage.daemon.background")
local frames = require("vantage.daemon.frames")
local reports = require("vantage.daemon.reports")

local M = {}

---@class vantage.Request
---@field method "GET"|"POST"|"PATCH"|"DELETE"
---@field path string
---@field query? table<string, string|integer>
---@field body? table
---@field accept? string
---@field is_large? boolean Neovim reads keys and redraws before it encodes such a request.

---@class vantage.Exchange
---@field request fun(): vantage.Request Runs again for each connection, so that a stream can resume.
---@field on_response fun(problem: vantage.Problem?, body: any) A problem ends the exchange.
---@field on_event? fun(event: vantage.Event)
---@field waits_for_restart? boolean Once answered, the exchange does not fail if the daemon cannot be started.
---@field passive? boolean The exchange never starts a daemon. It waits until something else does.
---@field on_lost? fun() Runs when the connection that carried the exchange closes.
---@field answered? boolean

local exchanges = {} ---@type table<integer, vantage.Exchange>
local last_id = 0
local connection ---@type vantage.Connection

---@param detail string
---@return vantage.Problem
function M.unavailable(detail)
  return { code = "daemon_unavailable", detail = detail }
end

---@param frame table
local function send(frame)
  if connection.socket then
    connection.socket:send(vim.json.encode(frame))
  end
end

---@param request vantage.Request
---@return string
local function target(request)
  local query = {}
  for name, value in pairs(request.query or {}) do
    query[#query + 1] = name
      .. "="
      .. tostring(value):gsub("[^A-Za-z0-9/._-]", function(byte)
        return ("%%%02X"):format(byte:byte())
      end)
  end
  return #query > 0 and request.path .. "?" .. table.concat(query, "&") or request.path
end

---@param id integer
---@param request vantage.Request
local function send_request(id, request)
  local exchange = exchanges[id]
  local frame =
    { id = id, method = request.method, path = target(request), body = request.body, accept = request.accept }
  local encoded, payload = pcall(vim.json.encode, frame)
  if encoded and #payload <= frames.MAX_BYTES then
    return connection.socket:send(payload)
  end
  exchanges[id] = nil
  local problem = encoded
      and { code = "too_large", detail = "The request is over 32 MiB. Run the command in a smaller buffer." }
    or { code = "invalid_settings", detail = "A value given to setup() cannot be sent: " .. payload }
  vim.schedule(function()
    exchange.on_response(problem)
  end)
end

---@param id integer
local function transmit(id)
  local request = exchanges[id].request()
  if not request.is_large then
    return send_request(id, request)
  end
  local socket = connection.socket
  vim.defer_fn(function()
    -- A new connection transmits all exchanges again.
    if exchanges[id] and connection.socket == socket then
      send_request(id, request)
    end
  end, 1)
end

---@param payload string
local function receive(payload)
  local frame = vim.json.decode(payload, { luanil = { object = true } })
  if frame.type == "call" then
    return reports.answer(frame, connection.socket)
  end
  local exchange = exchanges[frame.id]
  if not exchange then
    return
  elseif frame.type == "event" then
    exchange.on_event(frame.event)
  elseif frame.type == "response" then
    exchange.answered = true
    exchanges[frame.id] = frame.stream and exchange or nil
    if frame.status >= 400 then
      exchange.on_response(frame.body)
    else
      exchange.on_response(nil, frame.body)
    end
  end
  -- An `end` frame is ignored. The owner of a stream stops it at its last event. A stream ends earlier only if the
  -- daemon is stopping, and then it resumes with the next daemon.
end

---@return integer[]
local function ids_in_order()
  local ids = vim.tbl_keys(exchanges)
  table.sort(ids)
  return ids
end

---Tells the features that listen to the daemon to start. See `on_connect.lua`.
local function announce_connection()
  -- A plugin that is waiting for a job may have muted all events.
  local ignored = vim.o.eventignore
  vim.o.eventignore = ""
  vim.api.nvim_exec_autocmds("User", { pattern = "VantageConnected", modeline = false })
  vim.o.eventignore = ignored
end

connection = Connection.new({
  on_message = receive,
  on_open = function()
    reports.use(connection.socket)
    background.stop()
    for _, id in ipairs(ids_in_order()) do
      transmit(id)
    end
    announce_connection()
  end,
  on_close = function()
    for _, id in ipairs(ids_in_order()) do
      local on_lost = exchanges[id] and exchanges[id].on_lost
      if on_lost then
        on_lost()
      end
    end
  end,
  on_failure = function(message)
    local is_reported = false
    for _, id in ipairs(ids_in_order()) do
      local exchange = exchanges[id]
      if exchange and not exchange.passive and not (exchange.waits_for_restart and exchange.answered) then
        exchanges[id], is_reported = nil, true
        exchange.on_response(M.unavailable(message))
      end
    end
    if not is_reported then
      require("vantage.ui.notify").error(message)
    end
  end,
  demand = function()
    local demand = next(exchanges) and "watch" or nil
    for _, exchange in pairs(exchanges) do
      if not exchange.passive and not exchange.answered then
        return "request"
      elseif not exchange.passive then
        demand = "stream"
      end
    end
    return demand
  end,
})

---@return boolean
function M.is_connected()
  return connection.socket ~= nil
end

---Begins an exchange, and starts the daemon if necessary. No callback runs before this function returns.
---@param exchange vantage.Exchange
---@return fun() stop
function M.open(exchange)
  last_id = last_id + 1
  local id = last_id
  exchanges[id] = exchange
  if not exchange.passive then
    connection:open()
  end
  if connection.socket then
    -- Neovim fires no event when 'modified' changes in a buffer other than the current one.
    reports.update()
    transmit(id)
  end
  return function()
    if exchanges[id] then
      exchanges[id] = nil
      send({ type = "cancel", id = id })
    end
  end
end

---@param request vantage.Request The request must be safe to repeat.
---@param on_response fun(problem: vantage.Problem?, body: any)
---@return fun() stop
function M.request(request, on_response)
  return M.open({
    on_response = on_response,
    request = function()
      return request
    end,
  })
end

---Like `request`, but for background work: it starts no daemon, and waits until one is running.
---@param request vantage.Request
---@param on_response fun(problem: vantage.Problem?, body: any)
---@return fun() stop
function M.request_passively(request, on_response)
  return M.open({
    passive = true,
    on_response = on_response,
    request = function()
      return request
    end,
  })
end

---Like `request`, but never sent twice: it fails if the connection breaks before the answer.
---@param request vantage.Request
---@param on_response fun(problem: vantage.Problem?, body: any)
function M.request_once(request, on_response)
  local stop ---@type fun()
  stop = M.open({
    on_response = on_response,
    request = function()
      return request
    end,
    on_lost = function()
      stop()
      on_response(M.unavailable("Lost the daemon before it answered. Check whether it was done before you repeat it."))
    end,
  })
end

return M
