-- Runs an agent's own interface in a terminal buffer. The agent keeps running while its window is hidden.
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local window = require("vantage.ui.window")

local api = vim.api

---Agents turn on bracketed paste before they read input. An agent counts as ready once it has drawn nothing for this
---long.
local QUIET_MS = 400
local START_MS = 15000
local LAST_LINES = 5

---@class vantage.EmbeddedAgent: vantage.CliTarget
---@field buf integer
---@field private job integer
---@field private exited? boolean
---@field private accepts_paste? boolean Whether bracketed paste is on. If it is off, the agent would submit each line.
---@field private tail string The end of the last output, which may hold the start of an escape sequence.
---@field private last_output_at integer
---@field private started_at integer
---@field private is_ready? boolean
---@field private waiting { text: string, done: fun(problem: string?) }[]
local Embedded = {}
Embedded.__index = Embedded

---@param name string
---@param command string[]
---@param folder string
---@return vantage.EmbeddedAgent?
---@return string? problem
function Embedded.start(name, command, folder)
  if vim.fn.executable(command[1]) ~= 1 then
    return nil,
      ("Cannot start %s: `%s` is not on PATH. Install it, or set `cli.agents.%s`."):format(name, command[1], name)
  end
  local now = vim.uv.now()
  local buf = api.nvim_create_buf(false, true)
  local self = setmetatable({ name = name, folder = folder, buf = buf, tail = "", waiting = {} }, Embedded)
  self.started_at = now
  self.last_output_at = now
  vim.bo[buf].bufhidden, vim.bo[buf].modeline = "hide", false
  self:open()
  local started, job = pcall(vim.fn.jobstart, command, {
    term = true,
    cwd = folder,
    on_stdout = function(_, lines)
      self:watch(table.concat(lines, "\n"))
    end,
    on_exit = function(_, code)
      self:on_exit(code)
    end,
  })
  if not started or job <= 0 then
    api.nvim_buf_delete(buf, { force = true })
    return nil, ("Cannot start %s in %s: %s"):format(name, folder, started and "it does not run" or job)
  end
  self.job = job
  vim.bo[buf].filetype = "vantage_cli"
  return self
end

---@return boolean
function Embedded:is_alive()
  return not self.exited and api.nvim_buf_is_loaded(self.buf)
end

function Embedded:focus()
  self:open()
  vim.cmd.startinsert()
end

function Embedded:toggle()
  local win = window.showing(self.buf)
  if not win then
    self:focus()
  elseif not pcall(api.nvim_win_hide, win) then
    -- The last window cannot close.
    api.nvim_win_call(win, vim.cmd.enew)
  end
end

---@param text string
---@param done fun(problem: string?)
function Embedded:paste(text, done)
  self:focus()
  table.insert(self.waiting, { text = text, done = done })
  if #self.waiting == 1 then
    self:flush()
  end
end

---@private
function Embedded:open()
  local win = window.showing(self.buf)
  if win then
    return api.nvim_set_current_win(win)
  end
  local side = config.cli.position
  local size = config.cli.size
  local is_beside = side == "left" or side == "right"
  win = api.nvim_open_win(self.buf, true, {
    split = side,
    win = -1,
    width = is_beside and window.cells(size, vim.o.columns) or nil,
    height = not is_beside and window.cells(size, vim.o.lines) or nil,
  })
  window.set(win, { number = false, relativenumber = false, signcolumn = "no", foldcolumn = "0", spell = false })
end

---@package
---@param output string
function Embedded:watch(output)
  output = self.tail .. output
  for modes, state in output:gmatch("\27%[%?([%d;]+)([hl])") do
    if (";" .. modes .. ";"):find(";2004;", 1, true) then
      self.accepts_paste = state == "h"
    end
  end
  self.tail, self.last_output_at = output:sub(-32), vim.uv.now()
end

---Pastes the waiting texts as soon as the agent is ready.
---@private
function Embedded:flush()
  local now = vim.uv.now()
  self.is_ready = self.is_ready
    or now - self.started_at > START_MS
    or self.accepts_paste and now - self.last_output_at > QUIET_MS
  if self:is_alive() and not self.is_ready then
    vim.defer_fn(function()
      self:flush()
    end, 50)
    return
  end
  local waiting = self.waiting
  self.waiting = {}
  for _, paste in ipairs(waiting) do
    if not self:is_alive() then
      paste.done(self.name .. " has exited.")
    elseif not self.accepts_paste then
      paste.done(self.name .. " does not take pastes now, so it would run each line.")
    else
      api.nvim_chan_send(self.job, "\27[200~" .. paste.text .. "\27[201~")
      paste.done()
    end
  end
end

---@package
---@param code integer
function Embedded:on_exit(code)
  self.exited = true
  if not api.nvim_buf_is_loaded(self.buf) or vim.v.exiting ~= vim.NIL then
    return
  elseif code == 0 then
    return api.nvim_buf_delete(self.buf, { force = true })
  end
  -- The buffer gets the last output a moment after the exit.
  vim.defer_fn(function()
    local lines = api.nvim_buf_is_loaded(self.buf) and api.nvim_buf_get_lines(self.buf, 0, -1, false) or {}
    local output = vim.tbl_filter(function(line)
      return line:find("%S") ~= nil and not vim.startswith(line, "[Process exited")
    end, lines)
    local last = vim.list_slice(output, math.max(1, #output - LAST_LINES + 1))
    notify.error(table.concat({ ("%s exited with code %d."):format(self.name, code), unpack(last) }, "\n"))
  end, 50)
end

return Embedded
