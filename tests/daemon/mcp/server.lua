-- An MCP server on stdio, for `nvim -l`. It logs what it receives to `received`, and each start to `starts`.
-- While a file `mode` exists, its text says how to misbehave.
local PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
local stdin, stderr = io.stdin, io.stderr

local function append(path, line)
  local file = assert(io.open(path, "a"))
  file:write(line, "\n")
  file:close()
end

local function write(line)
  io.write(line, "\n")
  io.flush()
end

local function send(message)
  message.jsonrpc = "2.0"
  write(vim.json.encode(message))
end

local function text(words)
  return { content = { { type = "text", text = words } } }
end

local function hang()
  stderr:write("stuck on a lock\n")
  vim.uv.sleep(600000)
end

local mode = vim.uv.fs_stat("mode") and vim.fn.readfile("mode")[1]
local subscription
local tools = {}

function tools.echo(arguments)
  return text("echo: " .. arguments.text)
end

function tools.env(arguments)
  stderr:write("\27[31mthe value is ", vim.env[arguments.name] or "", "\27[0m\n")
  return text(("%s=%s"):format(arguments.name, vim.env[arguments.name]))
end

function tools.pid()
  if vim.uv.fs_stat("pids.txt") then
    append("pids.txt", vim.uv.os_getpid())
  end
  return text(tostring(vim.uv.os_getpid()))
end

-- Gives the file `picture.png`, if there is one.
function tools.picture()
  local data = vim.uv.fs_stat("picture.png") and vim.base64.encode(vim.fn.readblob("picture.png")) or PNG
  return {
    content = {
      { type = "image", mimeType = "image/jpeg", data = data },
      { type = "audio", mimeType = "audio/wav", data = "" },
    },
  }
end

function tools.refuse()
  return { isError = true, content = text("no such note").content }
end

function tools.structured()
  return { content = {}, structuredContent = { count = 3 } }
end

function tools.long()
  return text(("漢"):rep(100000))
end

function tools.wait(_, request)
  local token = request.params._meta.progressToken
  send({
    method = "notifications/progress",
    params = { progressToken = token, progress = 1, total = 4, message = "indexing" },
  })
end

function tools.grow()
  tools.grown = tools.pid
  local meta = subscription and { ["io.modelcontextprotocol/subscriptionId"] = subscription }
  send({ method = "notifications/tools/list_changed", params = meta and { _meta = meta } })
  return text("grown")
end

function tools.shout()
  stderr:write((("x"):rep(255) .. "\n"):rep(1024), "the last word\n")
  return text("shouted")
end

function tools.spawn()
  os.execute("sh -c 'trap \"\" TERM; echo $$ > child.tmp; mv child.tmp child; exec sleep 600' &")
  return text("spawned")
end

function tools.die()
  stderr:write("out of cheese\n")
  os.exit(3)
end

function tools.babble()
  stderr:write("about to babble\n")
  write("Fetching notes...")
end

tools.hang = hang

for _, name in ipairs({ "a.b", "a_b", ("n"):rep(80), ("n"):rep(79) .. "m" }) do
  tools[name] = function()
    return text("called " .. name)
  end
end

-- In the mode "many", it has more tools than a request can hold.
for number = 1, mode == "many" and 300 or 0 do
  tools["ticket_" .. number] = function(arguments)
    return text(("ticket %d: %s"):format(number, arguments.text))
  end
end

local OFFER = { tools = { listChanged = true }, prompts = vim.empty_dict(), resources = vim.empty_dict() }
local methods = {}

methods["initialize"] = function(params)
  if mode == "modern" then
    return nil, "only 2026-07-28 is spoken here"
  end
  local info = { name = "scripted", version = "1" }
  return {
    protocolVersion = params.protocolVersion,
    capabilities = OFFER,
    serverInfo = info,
    instructions = "Echo gently.",
  }
end

methods["server/discover"] = function()
  return {
    resultType = "complete",
    supportedVersions = { "2026-07-28" },
    capabilities = OFFER,
    ttlMs = 0,
    cacheScope = "private",
  }
end

methods["subscriptions/listen"] = function(params, request)
  subscription = request.id
  local meta = { ["io.modelcontextprotocol/subscriptionId"] = subscription }
  send({
    method = "notifications/subscriptions/acknowledged",
    params = { _meta = meta, notifications = params.notifications },
  })
end

methods["ping"] = function()
  return vim.empty_dict()
end

methods["tools/list"] = function(params)
  local names, is_second = vim.tbl_keys(tools), params.cursor == "second"
  table.sort(names)
  local page = vim.tbl_map(function(name)
    local schema = { type = "object", anyOf = { { properties = { text = { type = "string" } } } } }
    return {
      name = name,
      description = "The tool " .. name,
      inputSchema = schema,
      annotations = { readOnlyHint = true },
    }
  end, is_second and vim.list_slice(names, 1, 5) or vim.list_slice(names, 6))
  return { tools = page, nextCursor = not is_second and "second" or nil }
end

methods["tools/call"] = function(params, request)
  return tools[params.name](params.arguments, request)
end

methods["prompts/list"] = function()
  local arguments = { { name = "topic", required = true }, { name = "tone" } }
  return { prompts = { { name = "summary", description = "Sum a topic up", arguments = arguments } } }
end

methods["prompts/get"] = function(params)
  local words = ("Sum up %s in a %s tone."):format(params.arguments.topic, params.arguments.tone or "plain")
  return { messages = { { role = "user", content = { type = "text", text = words } } } }
end

methods["resources/list"] = function()
  return { resources = { { uri = "note://plan", name = "The plan" }, { uri = "note://sketch", name = "A sketch" } } }
end

methods["resources/read"] = function(params)
  local found = ({ ["note://plan"] = { text = "Ship on Friday." }, ["note://sketch"] = { blob = PNG } })[params.uri]
  return found and { contents = { vim.tbl_extend("error", found, { uri = params.uri }) } },
    not found and "no such resource" or nil
end

append("starts", vim.uv.os_getpid())
if mode == "hang" then
  hang()
elseif mode == "die" then
  tools.die()
end
write("> a launcher's banner")
for line in stdin:lines() do
  append("received", line)
  local request = vim.json.decode(line)
  local method = methods[request.method]
  if request.id and method then
    local result, refusal = method(request.params or {}, request)
    if result or refusal then
      send({ id = request.id, result = result, error = refusal and { code = -32602, message = refusal } })
    end
  elseif request.id then
    send({ id = request.id, error = { code = -32601, message = "no such method" } })
  end
end
-- Like many, it does not end with its input.
vim.uv.sleep(600000)
