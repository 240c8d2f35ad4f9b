-- Lists the available actions. An action from `setup()` hides the daemon's action of the same name.
local Queue = require("vantage.daemon.queue")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local scope = require("vantage.editor.scope")

local M = {}

---@class vantage.ActionList
---@field items { action: vantage.ResolvedAction, path: string?, waits_for_trust: boolean }[]
---@field built_in vantage.ResolvedAction[]
---@field broken { name: string, detail: string }[]
---@field opening string?
---@field defaults table<"chat"|"insert"|"diff", string?>

---@class vantage.ResolvedAction: vantage.ActionSpec
---@field name string
---@field is_from_setup? boolean Whether `setup()` defines the action, so that the daemon does not know it.

---@alias vantage.Completion { name: string, description: string }

---Each prompt waits for the list of actions. The queue keeps those prompts in order.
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

---@param chat vantage.Chat? The chat that the prompt is for.
---@param done fun(problem: vantage.Problem?, list: vantage.ActionList)
function M.fetch(chat, done)
  -- An action's callbacks may block, so they run outside the socket's message handler.
  queue:request(request("/v1/actions", scope.place(), chat), vim.schedule_wrap(done))
end

---Fetches every `/name` and `@{group}`, except the chat's own slash commands.
---@param chat vantage.Chat
---@param done fun(words: { commands: vantage.Completion[], tool_groups: vantage.Completion[] })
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
---@return vantage.ResolvedAction?
function M.find(list, name)
  name = (name or ""):lower()
  for own_name, own in pairs(config.actions or {}) do
    if own_name:lower() == name then
      local base = own
        and vim.iter(list.built_in):find(function(built_in)
          return built_in.name == own.extends
        end)
      local action =
        vim.tbl_extend("force", base or {}, own or { enabled = false }, { name = own_name, is_from_setup = true })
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
