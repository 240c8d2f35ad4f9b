-- `:VantageCLI` and what can be sent to it. Text is pasted, and the user submits it.
local agents = require("vantage.agents.terminal.programs")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")
local text = require("vantage.agents.terminal.text")

local M = {}

---@class vantage.CliTarget
---@field name string
---@field folder string Where the agent runs.
---@field is_alive fun(self: vantage.CliTarget): boolean
---@field toggle fun(self: vantage.CliTarget)
---@field paste fun(self: vantage.CliTarget, text: string, done: fun(problem: string?))

---By workspace: its terminals by name, and the agent that was used last.
---@type table<string, { terminals: table<string, vantage.EmbeddedAgent>, current: vantage.CliTarget? }>
local workspaces = {}

---Gives the agent of this name, or else the workspace's latest, or else one that the user picks.
---@param name string?
---@param on_target fun(target: vantage.CliTarget?, is_new: boolean?)
local function resolve(name, on_target)
  local root = vim.b.vantage_cli or scope.root()
  workspaces[root] = workspaces[root] or { terminals = {} }
  local state = workspaces[root]

  ---@param target vantage.CliTarget?
  ---@param problem string?
  local function adopt(target, problem)
    if problem then
      notify.error(problem)
    end
    state.current = target or state.current
    on_target(target, true)
  end

  ---@param chosen string?
  ---@param problem string?
  local function open(chosen, problem)
    local running, command = state.terminals[chosen], chosen and agents.command(chosen)
    if not chosen then
      adopt(nil, problem)
    elseif running and running:is_alive() then
      state.current = running
      on_target(running)
    elseif command then
      local started, fault = require("vantage.agents.terminal.embedded").start(chosen, command, root)
      if started then
        state.terminals[chosen], vim.b[started.buf].vantage_cli = started, root
        started:focus()
      end
      adopt(started, fault)
    elseif chosen == agents.TMUX then
      require("vantage.agents.terminal.tmux").pick(root, adopt)
    else
      adopt(nil, ("There is no agent `%s`. Add it to `cli.agents`."):format(chosen))
    end
  end

  if name then
    open(name)
  elseif state.current and state.current:is_alive() then
    on_target(state.current)
  else
    agents.choose(open)
  end
end

---@param name string?
---@param compose fun(folder: string): string
---@param done? fun(ok: boolean)
local function paste(name, compose, done)
  done = done or function(_) end
  resolve(name, function(target)
    if not target then
      return done(false)
    end
    target:paste(text.inert(compose(target.folder)), function(problem)
      if problem then
        notify.error(problem .. " Nothing was pasted.")
      end
      done(not problem)
    end)
  end)
end

---@param opts vantage.CommandOpts Its `args` name the agent. With a range, those lines are sent to it.
function M.toggle(opts)
  local name, excerpt = (opts.args or ""):match("%S+"), text.excerpt(opts)
  if excerpt.first then
    return paste(name, function(folder)
      return text.selection(excerpt, folder)
    end)
  end
  resolve(name, function(target, is_new)
    if target and not is_new then
      target:toggle()
    elseif target and not vim.b.vantage_cli then
      notify.info(("What you send goes to %s now."):format(target.name))
    end
  end)
end

---@param opts vantage.CommandOpts
function M.send(opts)
  local words, excerpt = vim.trim(opts.args or ""), text.excerpt(opts)
  if words == "" and not excerpt.first then
    return notify.error("There is nothing to send. Select some lines, or give a text.")
  end
  paste(nil, function(folder)
    return (excerpt.first and text.selection(excerpt, folder) or "") .. words
  end)
end

---@param opts vantage.CommandOpts
function M.reference(opts)
  local excerpt = text.excerpt(opts)
  if not excerpt.path then
    return notify.error("This buffer has no file to refer to. :VantageCLISend sends its lines.")
  end
  paste(nil, function(folder)
    -- The space closes the list that an agent opens for an `@`.
    return text.reference(excerpt, folder) .. " "
  end, function(ok)
    if ok and excerpt.unsaved then
      notify.warn("The agent reads the saved file, and this one has unsaved changes.")
    end
  end)
end

function M.compose()
  require("vantage.composition").hand_over(function(staged, done)
    paste(nil, function()
      return staged
    end, done)
  end)
end

return M
