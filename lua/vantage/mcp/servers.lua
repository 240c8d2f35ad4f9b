-- `:VantageServers`: shows the MCP servers, and restarts or logs in to one.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local daemon_query = require("vantage.daemon.query")
local dialog = require("vantage.ui.dialog")
local notify = require("vantage.ui.notify")
local requests = require("vantage.mcp.requests")

local M = {}

local FILETYPE = "vantage_servers"
local STATE_GROUPS = { failed = "DiagnosticError", needs_login = "DiagnosticWarn", untrusted = "DiagnosticWarn" }

---@type table<string, fun(name: string)?>
local actions = {}

function actions.show(name)
  requests.catalog(name, function(catalog)
    local lines = {} ---@type vantage.DialogLine[]
    for _, heading in ipairs({ "Tools", "Prompts", "Resources" }) do
      table.insert(lines, { heading, "Title" })
      for _, item in ipairs(catalog[heading:lower()]) do
        table.insert(lines, { "  " .. chunks.line(item.name .. " · " .. item.description) })
      end
    end
    dialog.open({ title = chunks.line(name), filetype = FILETYPE, lines = lines, choices = {} })
  end)
end

function actions.restart(name)
  daemon_query.send(requests.path(name, "restart"), nil, function(server)
    notify.info(chunks.line(("%s is %s."):format(server.name, server.detail)))
  end)
end

function actions.login(name)
  local request = daemon_query.request(requests.path(name, "login"))
  local stop ---@type fun()
  stop = client.open({
    request = function()
      return request
    end,
    on_response = notify.if_problem,
    on_event = function(event)
      local step = event --[[@as { type: string, url: string, message: string, error: vantage.Problem }]]
      if step.type == "login.open" then
        notify.info("Log in at " .. step.url)
        vim.ui.open(step.url)
        return
      end
      stop()
      if step.type == "login.failed" then
        return notify.error(step.error.detail)
      end
      notify.info(step.message)
    end,
  })
end

function actions.logout(name)
  daemon_query.send(requests.path(name, "logout"), nil, function(answer)
    notify.info(answer.message)
  end)
end

---@param key string
---@param action string
---@return vantage.DialogChoice
local function choice(key, action)
  local function act()
    M.run({ args = action })
  end
  return { keys = key, label = action, action = act }
end

---@param servers vantage.McpServer[]
local function overview(servers)
  local lines = {} ---@type vantage.DialogLine[]
  for _, server in ipairs(servers) do
    table.insert(lines, { chunks.line(server.name .. " · " .. server.detail), STATE_GROUPS[server.state] })
    for _, line in ipairs(server.stderr) do
      table.insert(lines, { "  " .. line, "Comment" })
    end
  end
  local choices = { choice("s", "show"), choice("r", "restart"), choice("L", "login") }
  dialog.open({ title = "MCP servers", filetype = FILETYPE, lines = lines, choices = choices })
end

---@param opts vantage.Args `args` is `[action [server]]`.
function M.run(opts)
  local word, name = opts.args:match("^(%S*)%s*(.*)$")
  local action = actions[word]
  if word == "" then
    requests.list(overview)
  elseif action then
    requests.choose(name, action)
  else
    notify.error(":VantageServers takes show, restart, login or logout, and then a server.")
  end
end

return M
