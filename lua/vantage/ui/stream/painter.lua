-- Decides when a document's Markdown is highlighted, so that highlighting never delays new text or the user's keys.

local Part = require("vantage.ui.stream.part")

local uv = vim.uv

---The longest that one round of painting may take.
local SLICE_NS = 2e6
---After work that takes longer than this, painting pauses for `PAUSE_FACTOR` times as long. During a burst of text, the
---painted lines would scroll away unseen.
local HEAVY_NS = 1e6
local PAUSE_FACTOR = 4

---@class vantage.Painter
---@field private buf integer
---@field private parts vantage.Part[] The document's own list.
---@field private on_scroll fun(top: integer)?
---@field private paused_until number
---@field private timer uv.uv_timer_t
local Painter = {}
Painter.__index = Painter

---@param buf integer
---@param parts vantage.Part[]
---@param on_scroll fun(top: integer)? Gets the first visible line of each window, each time that it is painted.
---@return vantage.Painter
function Painter.new(buf, parts, on_scroll)
  local fields = { buf = buf, parts = parts, on_scroll = on_scroll, paused_until = 0, timer = assert(uv.new_timer()) }
  return setmetatable(fields, Painter)
end

function Painter:close()
  self.timer:close()
end

---Highlights the visible lines of every window that shows the buffer.
---@param text_first? boolean Postpones all parsing until Neovim has redrawn.
function Painter:paint(text_first)
  local started = uv.hrtime()
  if self.timer:is_closing() then
    return
  elseif started < self.paused_until then
    return self:paint_in((self.paused_until - started) / 1e6)
  end
  local deadline = text_first and 0 or started + SLICE_NS
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    self:paint_window(win, deadline)
  end
  self:pause_if_heavy(started)
end

---Paints after `wait_ms`, unless painting is already due by then.
---@param wait_ms number
function Painter:paint_in(wait_ms)
  if self.timer:is_closing() or self.timer:is_active() and self.timer:get_due_in() <= wait_ms + 1 then
    return
  end
  local paint = vim.schedule_wrap(function()
    self:paint()
  end)
  self.timer:start(math.ceil(wait_ms), 0, paint)
end

---@param started number When the work that has just ended began, by `vim.uv.hrtime`.
function Painter:pause_if_heavy(started)
  local now = uv.hrtime()
  if now - started > HEAVY_NS and now > self.paused_until then
    self.paused_until = now + math.min(now - started, SLICE_NS * 2) * PAUSE_FACTOR
  end
end

---@private
---@param win integer
---@param deadline number
function Painter:paint_window(win, deadline)
  local top = vim.fn.line("w0", win) - 1
  -- `w$` is the last fully visible line, from 1. As a row from 0, it is the partly visible line below that.
  local bottom = vim.fn.line("w$", win)
  for index = #self.parts, 1, -1 do
    local part = self.parts[index]
    if part.markdown and part.row <= bottom then
      local wait_ms = part.markdown:paint(Part.text_row(part), top, bottom, deadline)
      if wait_ms then
        self:paint_in(wait_ms)
      end
    end
    if part.row <= top then
      break
    end
  end
  if self.on_scroll then
    self.on_scroll(top + 1)
  end
end

return Painter
