-- The chat's two windows: the transcript, and the input below it. Either buffer is made anew if the user wipes it.
local Stats = require("vantage.chat.stats")
local chunks = require("vantage.ui.chunks")
local config = require("vantage.config")
local input = require("vantage.ui.input")
local keys = require("vantage.ui.keys")
local window = require("vantage.ui.window")

local api = vim.api

local INPUT_MIN_HEIGHT, INPUT_MAX_HEIGHT = 3, 12
---In a narrower editor, the position `auto` is below and not beside.
local SIDE_BY_SIDE_COLUMNS = 110
local TITLE_MIN_CELLS = 10
local NEARLY_FULL = 0.9

---@class vantage.PanelStatus
---@field title string
---@field model string?
---@field stats vantage.Stats
---@field busy boolean
---@field attached string[] The labels of what goes with the next prompt.

---@class vantage.PanelOwner
---@field submit fun(text: string)
---@field cancel fun()
---@field new fun()
---@field sessions fun()
---@field paste fun()
---@field status fun(): vantage.PanelStatus
---@field on_transcript_lost fun()

---@class vantage.Panel
---@field transcript integer A buffer, or -1. So is `input`.
---@field package input integer
---@field private owner vantage.PanelOwner
---@field private bindings table<string, vantage.Binding>
local Panel = {}
Panel.__index = Panel

---@param owner vantage.PanelOwner
---@return vantage.Panel
function Panel.new(owner)
  local self = setmetatable({ transcript = -1, input = -1, owner = owner, bindings = {} }, Panel)
  local actions = { cancel = owner.cancel, new = owner.new, sessions = owner.sessions, paste = owner.paste }
  function actions.close()
    self:hide()
  end
  function actions.submit()
    self:submit()
  end
  for name, action in pairs(actions) do
    self.bindings[name] = { keys = config.ui.chat.keymaps[name], label = name, action = action }
  end
  self.bindings.submit.modes = { "n", "i" }
  api.nvim_create_autocmd("WinResized", {
    callback = function()
      self:label()
    end,
  })
  return self
end

---@param buf integer
---@return boolean
local function is_alive(buf)
  return buf > 0 and api.nvim_buf_is_loaded(buf)
end

---@param buf integer
---@return integer?
local function window_of(buf)
  return is_alive(buf) and window.showing(buf) or nil
end

---Closes a window, unless that would take its tab page or Neovim along.
---@param win integer?
---@return boolean closed
local function close(win)
  if not (win and api.nvim_win_is_valid(win)) then
    return true
  end
  for _, other in ipairs(api.nvim_tabpage_list_wins(api.nvim_win_get_tabpage(win))) do
    if other ~= win and not window.is_float(other) then
      api.nvim_win_close(win, true)
      return true
    end
  end
  return false
end

---@private
---@param buf integer
---@param name string
function Panel:equip(buf, name)
  api.nvim_buf_set_name(buf, ("vantage://%d/%s"):format(buf, name))
  keys.bind(
    buf,
    { self.bindings.cancel, self.bindings.close, self.bindings.new, self.bindings.sessions, self.bindings.paste }
  )
  api.nvim_create_autocmd("BufUnload", {
    buffer = buf,
    -- `:bdelete` and `:edit` leave an empty shell that is of no use.
    callback = vim.schedule_wrap(function()
      if api.nvim_buf_is_valid(buf) then
        api.nvim_buf_delete(buf, { force = true })
      end
    end),
  })
end

---@private
function Panel:make_transcript()
  local buf = window.scratch("hide")
  self.transcript = buf
  self:equip(buf, "chat")
  keys.bind(buf, {
    {
      keys = { "i", "a", "o", "I", "A" },
      label = "write a prompt",
      action = function()
        self:show()
        self:focus()
      end,
    },
  })
  api.nvim_create_autocmd("BufUnload", { buffer = buf, callback = self.owner.on_transcript_lost })
end

---@private
function Panel:make_input()
  self.input = input.create("hide")
  self:equip(self.input, "prompt")
  keys.bind(self.input, { self.bindings.submit })
  input.on_change(self.input, function()
    self:fit_input()
  end)
end

---@private
function Panel:fit_input()
  local win = window_of(self.input)
  if win and window_of(self.transcript) then
    window.fit(win, INPUT_MIN_HEIGHT, INPUT_MAX_HEIGHT)
  end
end

---@return vim.api.keyset.win_config
local function placement()
  local chat = config.ui.chat
  local side = chat.position ~= "auto" and chat.position or vim.o.columns >= SIDE_BY_SIDE_COLUMNS and "right" or "below"
  if side == "left" or side == "right" then
    return { win = -1, split = side, width = window.cells(chat.width, vim.o.columns) }
  end
  return { win = -1, split = side, height = window.cells(chat.height, vim.o.lines) + INPUT_MIN_HEIGHT }
end

---Opens a window that takes its fellow along when it closes.
---@private
---@param buf integer
---@param where vim.api.keyset.win_config
---@return integer win
function Panel:open_window(buf, where)
  local win = api.nvim_open_win(buf, false, where)
  -- The window bars say it all. A global status line stays the user's.
  if vim.o.laststatus ~= 3 then
    window.set(win, { statusline = buf == self.transcript and "%=%P " or " " })
  end
  api.nvim_create_autocmd("WinClosed", {
    pattern = tostring(win),
    once = true,
    callback = function()
      local fellow = api.nvim_win_get_buf(win) == buf and window_of(buf == self.input and self.transcript or self.input)
      vim.schedule(function()
        if fellow and not (window_of(self.transcript) and window_of(self.input)) then
          close(fellow)
        end
      end)
    end,
  })
  return win
end

---Shows both windows in this tab page, and leaves the cursor where it is.
---@return integer? win The transcript's, if it is new.
function Panel:show()
  local opened ---@type integer?
  if not is_alive(self.transcript) then
    self:make_transcript()
  end
  if not is_alive(self.input) then
    self:make_input()
  end
  local above, below = window_of(self.transcript), window_of(self.input)
  if not above then
    above = self:open_window(self.transcript, below and { win = below, split = "above" } or placement())
    window.dress(above, { winfixwidth = true })
    self:follow()
    opened = above
  end
  if not below then
    below = self:open_window(self.input, { win = above, split = "below", height = INPUT_MIN_HEIGHT + 1 })
    window.dress(below, { winfixwidth = true, winfixheight = true, conceallevel = 0 })
  end
  self:label()
  self:fit_input()
  if vim.bo[self.transcript].filetype == "" then
    vim.bo[self.transcript].filetype = "vantage"
  end
  if vim.bo[self.input].filetype == "" then
    input.announce(self.input)
  end
  return opened
end

---Scrolls to the end of the transcript, where the view moves along with new text.
function Panel:follow()
  local win = window_of(self.transcript)
  if win then
    api.nvim_win_set_cursor(win, { api.nvim_buf_line_count(self.transcript), 0 })
  end
end

function Panel:hide()
  close(window_of(self.input))
  if not close(window_of(self.transcript)) or window_of(self.input) then
    vim.cmd.enew()
  end
end

function Panel:focus()
  api.nvim_set_current_win(assert(window_of(self.input)))
  vim.cmd.startinsert({ bang = true })
end

---Sends what is in the input.
function Panel:submit()
  local text = is_alive(self.input) and input.read(self.input) or ""
  if text ~= "" then
    input.write(self.input, "")
    self.owner.submit(text)
  end
end

---Puts a prompt back in the input, before whatever was typed since.
---@param text string
function Panel:restore(text)
  if not is_alive(self.input) then
    self:make_input()
  end
  if input.read(self.input) == "" then
    input.write(self.input, text)
  else
    api.nvim_buf_set_lines(self.input, 0, 0, false, vim.split(text .. "\n", "\n", { plain = true }))
  end
  self:fit_input()
end

---@param win integer
---@param status vantage.PanelStatus
local function label_transcript(win, status)
  local chat, width = config.ui.chat, api.nvim_win_get_width(win)
  local figures = chat.show_stats and not chat.render_stats and Stats.figures(status.stats) or {}
  local tail = table.concat(figures, " · ")
  local room = math.max(width - api.nvim_strwidth(tail) - TITLE_MIN_CELLS, 1)
  local model = status.model or ""
  model = chunks.line(api.nvim_strwidth(model) > room and model:match("[^/]*$") or model, room)
  local facts = model .. (model ~= "" and tail ~= "" and " · " or "") .. tail
  local title = chunks.line(status.title ~= "" and status.title or "New chat", width - api.nvim_strwidth(facts) - 4)
  local is_full = status.stats.bar and status.stats.bar.percent >= NEARLY_FULL
  local left, right =
    { { " " .. title, "VantageTitle" } }, { { facts .. " ", is_full and "VantageWarning" or "VantageMuted" } }
  window.set(win, { winbar = chunks.bar(left) .. "%=" .. chunks.bar(right) })
  if chat.show_stats and chat.render_stats then
    local drawn, fault = pcall(chat.render_stats, win, status.stats)
    if not drawn then
      vim.notify_once("Vantage: `render_stats` failed: " .. tostring(fault), vim.log.levels.WARN)
    end
  end
end

---Redraws the bars above both windows.
function Panel:label()
  local status, bindings = self.owner.status(), self.bindings
  for _, win in ipairs(vim.fn.win_findbuf(self.transcript)) do
    label_transcript(win, status)
  end
  for _, win in ipairs(vim.fn.win_findbuf(self.input)) do
    local left = { status.busy and { " ● Working", "VantageBusy" } or { " Prompt", "VantageUser" } }
    for _, label in ipairs(status.attached) do
      left[#left + 1] = { " · " .. chunks.line(label, 40), "VantageMuted" }
    end
    local hinted = status.busy and { bindings.cancel, bindings.submit }
      or { bindings.submit, bindings.new, bindings.sessions, bindings.close }
    local hints = keys.hints(hinted, api.nvim_win_get_width(win) - api.nvim_strwidth(chunks.text(left)) - 1)
    window.set(win, { winbar = chunks.bar(left) .. "%=" .. chunks.bar(hints) })
  end
end

return Panel
