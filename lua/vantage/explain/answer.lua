-- The float or split into which one answer streams. Closing the window does not cancel the run.
local Transcript = require("vantage.ui.stream.transcript")
local chunks = require("vantage.ui.chunks")
local config = require("vantage.config")
local float = require("vantage.ui.float")
local grammars = require("vantage.ui.stream.grammars")
local keys = require("vantage.ui.keys")
local parts = require("vantage.ui.stream.parts")
local window = require("vantage.ui.window")

local api = vim.api

local MIN_HEIGHT = 3

---@class vantage.Answer
---@field private buf integer
---@field private title string
---@field private status string? What the run is doing. Nil once it has ended.
---@field package transcript vantage.Transcript
---@field private close_key vantage.Binding
---@field private cancel_key vantage.Binding
---@field private split_keys vantage.Binding[] The keys that move the answer to a split. Only the float has them.
local Answer = {}
Answer.__index = Answer

local floating ---@type vantage.Answer? The answer in the float. Only one floats at a time.

---@param title string
---@param cancel fun()
---@return vantage.Answer
function Answer.open(title, cancel)
  local output = config.ui.output
  local buf = window.scratch("wipe")
  local self = setmetatable({ buf = buf, title = title, status = "waiting", split_keys = {} }, Answer)
  self.transcript = Transcript.new(buf, {
    answers_only = true,
    on_write = function()
      self:fit()
    end,
  })
  self.cancel_key = { keys = output.actions.cancel, label = "cancel", action = cancel }
  self.close_key = {
    keys = output.actions.close,
    label = "close",
    action = function()
      self:close()
    end,
  }
  keys.bind(buf, { self.close_key, self.cancel_key })
  require("vantage.editor.jump").bind_goto_file(buf, function()
    -- The float would cover the code.
    if floating == self then
      self:promote(false)
    end
  end)
  if output.target == "popup" then
    self:float()
  else
    self:split(output.target == "buffer_vsplit")
  end
  -- The filetype becomes `markdown` at the end. Until then its ftplugin would parse the whole text for each new word.
  vim.bo[buf].filetype = "vantage_answer"
  return self
end

---Shows a text that is already complete.
---@param title string
---@param markdown string
function Answer.show(title, markdown)
  local self = Answer.open(title, function() end)
  self.transcript:set_temporary("text", parts.answer(markdown))
  self:finish()
  vim.fn.winrestview({ lnum = 1, topline = 1, skipcol = 0 })
end

---@return boolean
function Answer:is_open()
  return api.nvim_buf_is_loaded(self.buf)
end

---@return boolean
function Answer:is_current()
  return api.nvim_get_current_buf() == self.buf
end

function Answer:close()
  if self:is_open() then
    api.nvim_buf_delete(self.buf, { force = true })
  end
end

---@param event vantage.Event
function Answer:apply(event)
  if not self:is_open() then
    return
  end
  self.transcript:apply(event)
  if event.type == "run.finished" then
    self:finish()
  elseif event.type == "run.queued" or event.type == "run.started" then
    self.status = event.model or "queued"
    self:label()
  end
end

---@param problem vantage.Problem
function Answer:fail(problem)
  self.transcript:set_temporary("problem", parts.notice("error", problem.detail))
  self:finish()
end

---@package
function Answer:finish()
  self.status = nil
  keys.unbind(self.buf, { self.cancel_key })
  self:label()
  self:fit()
  self:set_markdown_filetype()
end

---The filetype starts Neovim's highlighter, which would load all queries that are still missing at once.
---@package
function Answer:set_markdown_filetype()
  if not self:is_open() then
    return
  elseif grammars.load_next() then
    vim.defer_fn(function()
      self:set_markdown_filetype()
    end, 1)
    return
  end
  vim.bo[self.buf].filetype = "markdown"
  -- Neovim's highlighter takes up to half a second for a huge line. The transcript has its own highlights.
  if self.transcript.document:has_huge_line() then
    vim.treesitter.stop(self.buf)
    vim.bo[self.buf].syntax = ""
  end
  self:fit()
end

---@private
function Answer:float()
  if floating then
    floating:close()
  end
  floating = self
  ---@param vertical boolean
  ---@return fun()
  local function promote(vertical)
    return function()
      self:promote(vertical)
    end
  end
  self.split_keys = {
    { keys = config.ui.output.actions.promote, label = "promote", action = promote(false) },
    { keys = config.ui.output.actions.promote_vsplit, label = "vsplit", action = promote(true) },
  }
  keys.bind(self.buf, self.split_keys)
  self:set_up_window(float.open(self.buf, math.huge, function()
    self:label()
    self:fit()
  end))
end

---Moves the answer from the float to a split.
---@package
---@param vertical boolean
function Answer:promote(vertical)
  floating = nil
  keys.unbind(self.buf, self.split_keys)
  self.split_keys = {}
  self:split(vertical)
end

---Shows the answer in a split, in place of the float if there is one.
---@private
---@param vertical boolean
function Answer:split(vertical)
  local old = window.showing(self.buf)
  local cursor = old and api.nvim_win_get_cursor(old)
  local win = api.nvim_open_win(self.buf, true, { split = vertical and "right" or "below", win = -1 })
  if old and cursor then
    api.nvim_win_close(old, true)
    api.nvim_win_set_cursor(win, cursor)
  end
  self:set_up_window(win)
end

---@private
---@param win integer
function Answer:set_up_window(win)
  window.set_prose_options(win, { wrap = config.ui.output.wrap })
  self.transcript.document:add_window(win)
  self:label()
  self:fit()
end

---@package
function Answer:fit()
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    if window.is_float(win) then
      window.fit(win, MIN_HEIGHT, float.max_height())
    end
  end
end

---@private
function Answer:label()
  local bindings = vim.list_extend({ self.close_key }, self.split_keys)
  bindings[#bindings + 1] = self.status and self.cancel_key
  local status = self.status and { "● " .. chunks.line(self.status, 30) .. " ", "VantageBusy" }
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    if window.is_float(win) then
      float.label(win, self.title, bindings, status)
    else
      local caption = chunks.bar({ { " " .. chunks.line(self.title, 80) .. " ", "VantageTitle" }, status })
      window.set(win, { statusline = caption .. "%=" .. chunks.bar(keys.hints(bindings, api.nvim_win_get_width(win))) })
    end
  end
end

return Answer
