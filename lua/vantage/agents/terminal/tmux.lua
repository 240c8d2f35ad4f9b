-- Pastes into an agent that runs in its own tmux pane. tmux gets the text on stdin, never as an argument.
local chunks = require("vantage.ui.chunks")
local notify = require("vantage.ui.notify")

local TIMEOUT_MS = 5000
---Panes that run a shell are not offered. tmux does not say whether a pane accepts bracketed paste, and a shell that
---does not would run each line.
local SHELLS =
  { "ash", "bash", "csh", "dash", "elvish", "fish", "ksh", "mksh", "nu", "pwsh", "sh", "tcsh", "xonsh", "zsh" }
---tmux replaces control characters in its output, so this cannot be a tab.
local SEPARATOR = "<|>"
local FIELDS =
  { "#{pane_id}", "#{session_name}:#{window_index}.#{pane_index}", "#{pane_current_command}", "#{pane_current_path}" }

---@class vantage.Pane: vantage.CliTarget
---@field id string
---@field address string
---@field program string The program that ran in the pane when the user picked it.
---@field package gone? boolean
---@field private waiting { text: string, done: fun(problem: string?) }[]
local Pane = {}
Pane.__index = Pane

---@param arguments string[]
---@param stdin string?
---@param done fun(problem: string?, output: string)
local function tmux(arguments, stdin, done)
  if vim.fn.executable("tmux") ~= 1 then
    return done("`tmux` is not on PATH.", "")
  end
  ---@param result vim.SystemCompleted
  local function on_exit(result)
    local cause = result.stderr ~= "" and vim.trim(result.stderr) or "no answer"
    done(result.code ~= 0 and ("tmux: %s."):format(cause) or nil, result.stdout or "")
  end
  vim.system({ "tmux", "-u", unpack(arguments) }, { stdin = stdin, timeout = TIMEOUT_MS }, vim.schedule_wrap(on_exit))
end

---@param done fun(problem: string?, panes: vantage.Pane[]) Gets the panes that run a program other than a shell or this
---Neovim.
local function list(done)
  tmux({ "list-panes", "-a", "-F", table.concat(FIELDS, SEPARATOR) }, nil, function(problem, output)
    local panes = {}
    for line in vim.gsplit(output, "\n", { plain = true, trimempty = true }) do
      local id, address, program, folder = unpack(vim.split(line, SEPARATOR, { plain = true }))
      if folder and id ~= vim.env.TMUX_PANE and not vim.list_contains(SHELLS, program) then
        local name = ("%s in tmux pane %s"):format(program, address)
        local pane = { id = id, address = address, program = program, folder = folder, name = name, waiting = {} }
        panes[#panes + 1] = setmetatable(pane, Pane)
      end
    end
    done(problem, panes)
  end)
end

---@param root string Panes inside this folder are listed first.
---@param on_choice fun(pane: vantage.Pane?, problem: string?) Both arguments are nil if the user cancels.
function Pane.pick(root, on_choice)
  list(function(problem, panes)
    if problem or #panes == 0 then
      return on_choice(nil, problem or "Every other tmux pane runs only a shell. Start the agent first.")
    end
    local here = {}
    local elsewhere = {}
    for _, pane in ipairs(panes) do
      table.insert(vim.fs.relpath(root, pane.folder) and here or elsewhere, pane)
    end
    vim.ui.select(vim.list_extend(here, elsewhere), {
      prompt = "The agent's tmux pane",
      kind = "vantage.pane",
      format_item = function(pane)
        return chunks.line(("%s · %s · %s"):format(pane.address, pane.program, vim.fn.fnamemodify(pane.folder, ":~")))
      end,
    }, function(pane)
      on_choice(pane)
    end)
  end)
end

---@return boolean
function Pane:is_alive()
  return not self.gone
end

function Pane:toggle()
  tmux({ "switch-client", "-t", self.id }, nil, function(problem)
    if problem then
      self.gone = true
      notify.error(problem)
    end
  end)
end

---@param text string
---@param done fun(problem: string?)
function Pane:paste(text, done)
  table.insert(self.waiting, { text = text, done = done })
  if #self.waiting == 1 then
    self:flush()
  end
end

---Pastes one text at a time, so that they arrive in order.
---@private
function Pane:flush()
  local paste = self.waiting[1]
  if not paste then
    return
  end
  ---@param problem string?
  local function finish(problem)
    table.remove(self.waiting, 1)
    self:flush()
    if not problem then
      notify.info(("Pasted into %s."):format(self.name))
    end
    paste.done(problem)
  end
  list(function(problem, panes)
    self.gone = not vim.iter(panes):any(function(pane)
      return pane.id == self.id and pane.program == self.program
    end)
    if self.gone then
      return finish(problem or self.name .. " has exited.")
    end
    local buffer = "vantage-" .. vim.uv.os_getpid() .. self.id
    local arguments = { "load-buffer", "-b", buffer, "-", ";" }
    -- A pane in copy mode would get the text without its brackets.
    vim.list_extend(arguments, { "copy-mode", "-q", "-t", self.id, ";" })
    vim.list_extend(arguments, { "paste-buffer", "-d", "-p", "-r", "-b", buffer, "-t", self.id })
    tmux(arguments, paste.text, finish)
  end)
end

return Pane
