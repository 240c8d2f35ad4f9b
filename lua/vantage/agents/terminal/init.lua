-- `:VantageCLI` and the commands that paste text into a terminal agent. The user submits the text there.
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

---By workspace: the terminals by name, and the agent that was used last.
---@type table<string, { terminals: table<string, vantage.EmbeddedAgent>, current: vantage.CliTarget? }>
local workspaces = {}

---Finds the named agent. With no name, takes the agent that the workspace used last, or lets the user pick one.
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
    local running = state.terminals[chosen]
    local command = chosen and agents.command(chosen)
    if not chosen then
      adopt(nil, problem)
    elseif running and running:is_alive() then
      state.current = running
      on_target(running)
    elseif command then
      local started, err = require("vantage.agents.terminal.embedded").start(chosen, command, root)
      if started then
        state.terminals[chosen], vim.b[started.buf].vantage_cli = started, root
        started:focus()
      end
      adopt(started, err)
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
    target:paste(text.escape_controls(compose(target.folder)), function(problem)
      if problem then
        notify.error(problem .. " Nothing was pasted.")
      end
      done(not problem)
    end)
  end)
end

---@param opts vantage.CommandOpts `args` names the agent. With a range, those lines are pasted into it.
function M.toggle(opts)
  local name = (opts.args or ""):match("%S+")
  local excerpt = text.excerpt(opts)
  if excerpt.first then
    return paste(name, function(folder)
      return text.selection(excerpt, folder)
    end)
  end
  resolve(name, function(target, is_new)
    if target and not is_new then
      target:toggle()
    elseif target and not vim.b.vantage_cli then
      notify.info(("Text that you send now goes to %s."):format(target.name))
    end
  end)
end

---@param opts vantage.CommandOpts
function M.send(opts)
  local words = vim.trim(opts.args or "")
  local excerpt = text.excerpt(opts)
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
    -- The space closes the file menu that an agent opens for an `@`.
    return text.reference(excerpt, folder) .. " "
  end, function(ok)
    if ok and excerpt.unsaved then
      notify.warn("The agent reads the saved file, and this one has unsaved changes.")
    end
  end)
end

function M.compose()
  require("vantage.composition").send_with(function(staged, done)
    paste(nil, function()
      return staged
    end, done)
  end)
end

return M
