-- The actions that there are: those of `setup()`, and under them the daemon's.
local Queue = require("vantage.daemon.queue")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local scope = require("vantage.editor.scope")

local M = {}

---@class vantage.ActionList
---@field items { action: vantage.Known, path: string?, waits_for_trust: boolean }[]
---@field built_in vantage.Known[]
---@field broken { name: string, detail: string }[]
---@field opening string?
---@field defaults table<"chat"|"insert"|"diff", string?>

---@class vantage.Known: vantage.ActionSpec
---@field name string
---@field is_own? boolean The daemon does not have it.

---@alias vantage.Word { name: string, description: string }

---Prompts that wait for a list must keep their order.
local queue = Queue.new()

---@param path string
---@param place vantage.Place
---@param chat vantage.Chat?
---@return vantage.Request
local function request(path, place, chat)
  local conversation = chat and chat.conversation
  local setup = vim.tbl_extend("keep", { model = conversation and conversation.model }, config.setup)
  local body = vim.tbl_extend("error", place, { setup = next(setup) and setup or nil, env = vim.fn.environ() })
  return { method = "POST", path = path, query = { session = conversation and conversation.session }, body = body }
end

---@param chat vantage.Chat? The one that the prompt is for.
---@param done fun(problem: vantage.Problem?, list: vantage.ActionList)
function M.fetch(chat, done)
  -- An action's callbacks may block, and must not hold up the socket's other messages.
  queue:request(request("/v1/actions", scope.place(), chat), vim.schedule_wrap(done))
end

---Every `/name` and `@{group}`, but for the chat's own commands.
---@param chat vantage.Chat
---@param done fun(words: { commands: vantage.Word[], tool_groups: vantage.Word[] })
---@return fun() cancel
function M.words(chat, done)
  return client.request(request("/v1/prompt-words", scope.place(), chat), function(problem, words)
    words = problem and { commands = {}, tool_groups = {} } or words
    local described = {} ---@type table<string, string?>
    for _, command in ipairs(words.commands) do
      described[command.name] = described[command.name] or command.description
    end
    for name, action in pairs(config.actions or {}) do
      described[name] = action and (action.description or described[action.extends] or "") or nil
    end
    words.commands = {}
    for name, description in vim.spairs(described) do
      table.insert(words.commands, { name = name, description = description })
    end
    done(words)
  end)
end

---@param list vantage.ActionList
---@param name string?
---@return vantage.Known?
function M.find(list, name)
  name = (name or ""):lower()
  for own_name, own in pairs(config.actions or {}) do
    if own_name:lower() == name then
      local base = own
        and vim.iter(list.built_in):find(function(built_in)
          return built_in.name == own.extends
        end)
      local action = vim.tbl_extend("force", base or {}, own or { enabled = false }, { name = own_name, is_own = true })
      action.insert = base and vim.tbl_extend("force", base.insert, own and own.insert or {}) or action.insert
      action.extends = not base and action.extends or nil
      return action
    end
  end
  local listed = vim.iter(list.items):find(function(item)
    return item.action.name:lower() == name
  end)
  return listed and listed.action
end

return M
