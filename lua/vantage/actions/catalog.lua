-- Asks the daemon which actions exist and which one a prompt runs, and adds the callbacks from `setup()` to them.
local Queue = require("vantage.daemon.queue")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local scope = require("vantage.editor.scope")
local spec = require("vantage.actions.spec")

local M = {}

---@class vantage.ActionList
---@field items { action: vantage.ResolvedAction, path: string?, waits_for_trust: boolean }[]
---@field built_in vantage.ResolvedAction[]
---@field broken { name: string, detail: string }[]

---An action by its exact name. `definition` is the daemon's action, or the built-in that an action of `setup()` extends.
---@alias vantage.ChosenAction { name: string, definition: vantage.ResolvedAction? }

---@class vantage.ActionChoice
---@field called? vantage.ChosenAction
---@field default? vantage.ChosenAction
---@field needs_input boolean
---@field starts_conversation boolean
---@field has_mentions boolean

---@class vantage.ResolvedAction: vantage.ActionSpec
---@field name string
---@field is_from_setup? boolean Whether `setup()` defines the action, so that the daemon does not know it.

---@alias vantage.Completion { name: string, description: string }

---Each prompt waits for the daemon's choice. The queue keeps those prompts in order.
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

---@param chat vantage.Chat?
---@param done fun(problem: vantage.Problem?, list: vantage.ActionList)
function M.fetch(chat, done)
  -- An action's callbacks may block, so they run outside the socket's message handler.
  client.request(request("/v1/actions", scope.place(), chat), vim.schedule_wrap(done))
end

---Asks the daemon which action a prompt runs.
---@param call vantage.ActionCall
---@param done fun(problem: vantage.Problem?, choice: vantage.ActionChoice)
function M.choose(call, done)
  local outlines = {}
  for name, action in vim.spairs(config.actions or {}) do
    table.insert(outlines, spec.outline(name, action))
  end
  local query = request("/v1/actions/choose", scope.place(), call.chat)
  query.body = { client = query.body, prompt = call.prompt, mode = call.mode, actions = outlines }
  queue:request(query, vim.schedule_wrap(done))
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

---Returns the whole action. If `setup()` defines it, those keys override the daemon's definition.
---@param chosen vantage.ChosenAction?
---@return vantage.ResolvedAction?
function M.resolve(chosen)
  if not chosen then
    return nil
  end
  local base = chosen.definition
  local own = (config.actions or {})[chosen.name]
  if own == nil then
    return base
  end
  own = own or { enabled = false }
  local action = vim.tbl_extend("force", base or {}, own, { name = chosen.name, is_from_setup = true })
  if base then
    action.insert = vim.tbl_extend("force", base.insert, own.insert or {})
    action.extends = nil
  end
  return action
end

---Returns the action of a name that `words` gave, or nil if that name is another kind of slash command.
---@param list vantage.ActionList
---@param name string
---@return vantage.ResolvedAction?
function M.listed(list, name)
  local own = (config.actions or {})[name]
  if own then
    local base = vim.iter(list.built_in):find(function(built_in)
      return built_in.name == own.extends
    end)
    return M.resolve({ name = name, definition = base })
  end
  local listed = vim.iter(list.items):find(function(item)
    return item.action.name == name
  end)
  return listed and listed.action
end

return M
