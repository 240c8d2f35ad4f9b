-- The chat's two windows: the transcript, and the input below it. A buffer that the user wipes is created again.
local bars = require("vantage.chat.bars")
local config = require("vantage.config")
local input = require("vantage.prompts.input")
local keymaps = require("vantage.chat.keymaps")
local keys = require("vantage.ui.keys")
local layout = require("vantage.chat.layout")
local window = require("vantage.ui.window")

local api = vim.api

---@class vantage.Panel
---@field transcript integer A buffer, or -1 if there is none yet. The same holds for `input`.
---@field undone_prompt? string The prompt that the last undo has put in the input.
---@field input integer
---@field private chat vantage.Chat
---@field private bindings table<string, vantage.Binding>
---@field private shows_command boolean? Whether the bar says that the input holds a command.
---@field private on_resize integer The id of an autocommand.
local Panel = {}
Panel.__index = Panel

---@param chat vantage.Chat
---@return vantage.Panel
function Panel.new(chat)
  local self = setmetatable({ transcript = -1, input = -1, chat = chat, bindings = {} }, Panel)
  for name, action in pairs(keymaps) do
    self.bindings[name] = {
      keys = config.ui.chat.keymaps[name],
      label = name,
      modes = action.typing and { "n", "i" } or nil,
      action = function()
        action.run(chat)
      end,
    }
  end
  self.on_resize = api.nvim_create_autocmd({ "WinResized", "VimResized" }, {
    callback = function(event)
      if event.event == "VimResized" then
        self:arrange()
      end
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

---@private
---@param buf integer
---@param role "transcript"|"input"
function Panel:set_up_buffer(buf, role)
  api.nvim_buf_set_name(buf, ("vantage://%d/%s"):format(buf, role == "input" and "prompt" or "chat"))
  for name, binding in pairs(self.bindings) do
    if (keymaps[name].only or role) == role then
      keys.bind(buf, { binding })
    end
  end
  api.nvim_create_autocmd("BufUnload", {
    buffer = buf,
    -- `:bdelete` and `:edit` leave an empty, useless buffer behind.
    callback = vim.schedule_wrap(function()
      if api.nvim_buf_is_valid(buf) then
        api.nvim_buf_delete(buf, { force = true })
      end
    end),
  })
end

---@private
function Panel:make_transcript()
  self.transcript = window.scratch("hide")
  self:set_up_buffer(self.transcript, "transcript")
  api.nvim_create_autocmd("BufUnload", {
    buffer = self.transcript,
    callback = function()
      self.chat.conversation:detach()
      vim.schedule(function()
        self.chat:on_status_change()
      end)
    end,
  })
end

---@private
function Panel:make_input()
  local buf = input.create("hide")
  self.input = buf
  vim.b[buf].vantage_chat_input = true
  self:set_up_buffer(buf, "input")
  input.on_change(buf, function()
    self:arrange()
    self:label_command()
    self.chat.attachments:follow_draft(input.read(buf))
  end)
  api.nvim_create_autocmd("BufEnter", {
    buffer = buf,
    callback = function()
      local root = self.chat.conversation.root
      vim.b[buf].vantage_place = root and { workspace = root, cwd = root }
      -- History and completion load on the first visit, so that a prompt from the command line does not wait for them.
      if not vim.b[buf].vantage_entered then
        vim.b[buf].vantage_entered = true
        require("vantage.prompts.recall").attach(buf, config.ui.chat.keymaps)
        require("vantage.chat.menu").attach(buf)
      end
    end,
  })
end

---@package
function Panel:arrange()
  local above = window_of(self.transcript)
  local below = window_of(self.input)
  if above and below then
    layout.arrange(above, below)
  end
end

---Sets the options of a new window, and makes the panel's other window close when it closes.
---@private
---@param win integer
---@param options table<string, any>
function Panel:set_up_window(win, options)
  local buf = api.nvim_win_get_buf(win)
  window.set_prose_options(win, options)
  -- The window bars make a status line unnecessary. A global status line is not changed.
  if vim.o.laststatus ~= 3 and not window.is_float(win) then
    window.set(win, { statusline = buf == self.transcript and "%=%P " or " " })
  end
  api.nvim_create_autocmd("WinClosed", {
    pattern = tostring(win),
    once = true,
    callback = function()
      local other_win = api.nvim_win_get_buf(win) == buf
        and window_of(buf == self.input and self.transcript or self.input)
      vim.schedule(function()
        if other_win and not (window_of(self.transcript) and window_of(self.input)) then
          layout.close(other_win)
        end
      end)
    end,
  })
end

---Shows both windows. The cursor stays where it is, unless the chat covers that window.
---@param position vantage.Position
---@return integer? win The transcript's window, if it was just opened.
function Panel:show(position)
  local opened ---@type integer?
  if not is_alive(self.transcript) then
    self:make_transcript()
  end
  if not is_alive(self.input) then
    self:make_input()
  end
  if position == "tab" and not self:is_visible() then
    vim.fn.win_gotoid(vim.fn.win_findbuf(self.input)[1] or 0)
  end
  local above = window_of(self.transcript)
  local below = window_of(self.input)
  if not above then
    above = layout.open_transcript(self.transcript, position, below)
    self:set_up_window(above, { winfixwidth = true })
    self:follow()
    opened = above
  end
  if not below then
    below = layout.open_input(self.input, above)
    self:set_up_window(below, { winfixwidth = true, winfixheight = true, conceallevel = 0 })
  end
  self:label()
  self:arrange()
  if vim.bo[self.transcript].filetype == "" then
    vim.bo[self.transcript].filetype = "vantage"
  end
  if vim.bo[self.input].filetype == "" then
    input.set_filetype(self.input)
  end
  if opened and self.chat:covers_code() then
    api.nvim_set_current_win(below)
  end
  return opened
end

---@return boolean
function Panel:is_visible()
  return window_of(self.transcript) ~= nil
end

---Scrolls to the end of the transcript, where the view moves along with new text.
function Panel:follow()
  local win = window_of(self.transcript)
  if win then
    api.nvim_win_set_cursor(win, { api.nvim_buf_line_count(self.transcript), 0 })
  end
end

function Panel:hide()
  if self.chat:has_cursor() then
    vim.cmd.stopinsert()
  end
  local above = window_of(self.transcript)
  local below = window_of(self.input)
  local closed = layout.close(below)
  if not (layout.close(above) and closed) then
    vim.cmd.enew()
  end
end

---Wipes both buffers, if no window shows them and nothing is typed.
---@return boolean discarded
function Panel:discard_if_unused()
  local alive = vim.tbl_filter(is_alive, { self.transcript, self.input })
  if self:draft() ~= "" or #vim.iter(alive):map(vim.fn.win_findbuf):flatten():totable() > 0 then
    return false
  end
  for _, buf in ipairs(alive) do
    api.nvim_buf_delete(buf, { force = true })
  end
  api.nvim_del_autocmd(self.on_resize)
  return true
end

function Panel:focus()
  api.nvim_set_current_win(assert(window_of(self.input)))
  vim.cmd.startinsert({ bang = true })
end

---@return string text The text of the input.
function Panel:draft()
  return is_alive(self.input) and input.read(self.input) or ""
end

---Sends the text of the input.
---@param steer? boolean
function Panel:submit(steer)
  local text = self:draft()
  if text ~= "" then
    local is_command = input.holds_command(self.input)
    input.write(self.input, "")
    self:label_command()
    if is_command then
      require("vantage.chat.shell").send(self.chat, text, steer)
    else
      self.chat:enter(text, steer)
    end
    if package.loaded["vantage.prompts.recall"] then
      require("vantage.prompts.recall").reset(self.input)
    end
  end
end

---Puts a prompt back in the input, before whatever was typed since.
---@param text string
---@param is_command boolean? The user has typed the text as a `!command`. Any other text comes back as text.
function Panel:restore(text, is_command)
  text = is_command and self:draft() == "" and text or input.as_text(text)
  if not is_alive(self.input) then
    self:make_input()
  end
  if self:draft() == "" then
    input.write(self.input, text)
  else
    api.nvim_buf_set_lines(self.input, 0, 0, false, vim.split(text .. "\n", "\n", { plain = true }))
  end
  if api.nvim_get_current_buf() == self.input then
    api.nvim_win_set_cursor(0, { api.nvim_buf_line_count(0), vim.v.maxcol })
  end
  self:arrange()
  self:label_command()
end

---Redraws the bars if the input has begun or ceased to hold a command.
---@package
function Panel:label_command()
  if input.holds_command(self.input) ~= self.shows_command then
    self:label()
  end
end

---Puts an undone prompt in the input. It replaces the prompt of the last undo, unless the user has changed that one.
---@param text string? `nil` after a redo.
function Panel:offer_undone(text)
  if self.undone_prompt and self:draft() == vim.trim(self.undone_prompt) then
    input.write(self.input, "")
  end
  self.undone_prompt = text
  if text then
    self:restore(text)
  end
end

---Redraws the bars above both windows.
function Panel:label()
  local status = self.chat:status()
  for _, win in ipairs(vim.fn.win_findbuf(self.transcript)) do
    bars.transcript(win, status)
  end
  self.shows_command = is_alive(self.input) and input.holds_command(self.input)
  for _, win in ipairs(vim.fn.win_findbuf(self.input)) do
    if self.shows_command then
      bars.command(win, self.bindings)
    else
      local waiting = self.chat.waiting
      bars.input(win, status, waiting and waiting:hints(self.bindings) or bars.hints(status, self.bindings))
    end
  end
end

return Panel
