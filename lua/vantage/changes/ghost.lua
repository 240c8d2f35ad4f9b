-- Shows the progress of an edit as virtual text, at its place in the buffer. The buffer's text does not change.
require("vantage.ui.highlights")
local chunks = require("vantage.ui.chunks")

local api = vim.api

local NAMESPACE = api.nvim_create_namespace("vantage.ghost")
local REDRAW_MS = 30
---Only the end of a longer answer is shown.
local MAX_LINES = 20
local MAX_BYTES = 4000

api.nvim_set_hl(0, "VantageGhost", { link = "Comment", default = true })

---@class vantage.Ghost
---@field private buf integer
---@field private mark integer? Nil after `close`.
---@field private inline boolean True if the text starts at the mark, and false if it starts on the next line.
---@field private above boolean
---@field private message string[] A custom status text, and optionally its highlight group.
---@field private status string?
---@field private text string
---@field private is_draw_scheduled boolean
local Ghost = {}
Ghost.__index = Ghost

---@param buf integer
---@param line integer From 1.
---@param column integer? Where the text starts in that line. If it is nil, the text gets lines of its own.
---@param display vantage.InlineDisplay
---@return vantage.Ghost
function Ghost.open(buf, line, column, display)
  local mark = api.nvim_buf_set_extmark(buf, NAMESPACE, line - 1, column or 0, { strict = false })
  local fields = { buf = buf, mark = mark, inline = column ~= nil, text = "", is_draw_scheduled = false }
  fields.above = display.side == "above"
  fields.message = display.message or {}
  local self = setmetatable(fields, Ghost)
  self:draw()
  return self
end

---@private
function Ghost:draw()
  self.is_draw_scheduled = false
  local place = self.mark
    and api.nvim_buf_is_loaded(self.buf)
    and api.nvim_buf_get_extmark_by_id(self.buf, NAMESPACE, self.mark, {})
  if not place or not place[1] then
    return
  end
  local lines = {}
  for line in vim.gsplit(self.text, "\r?\n", { trimempty = true }) do
    lines[#lines + 1] = not line:match("^%s*```") and { { line, "VantageGhost" } } or nil
  end
  local first = self.inline and table.remove(lines, 1) or nil
  lines = vim.list_slice(lines, math.max(1, #lines - MAX_LINES + 1))
  local default_status = self.text == "" and "Working" or "Writing"
  local status = self.status or chunks.line(self.message[1] or default_status)
  local words = "● " .. status:gsub("%.%.%.$", ""):gsub("…$", "") .. "…"
  table.insert(
    lines,
    { { words, (self.message[2] or ""):match("^[%w_.@]+$") or "VantageBusy" }, { "  :VantageCancel", "VantageMuted" } }
  )
  local opts = { id = self.mark, virt_text = first, virt_text_pos = "inline", virt_lines = lines, strict = false }
  opts.virt_lines_above = self.above and place[1] > 0
  api.nvim_buf_set_extmark(self.buf, NAMESPACE, place[1], place[2], opts)
end

---@param event vantage.Event
---@param with_text boolean Whether the model's text is the new code, and so should be shown.
function Ghost:apply(event, with_text)
  if event.type == "text.delta" and with_text then
    self.status = nil
    self.text = self.text .. event.text
  elseif event.type == "entry.reset" and with_text then
    self.text = event.text
  elseif event.type == "tool.started" or event.type == "approval.requested" then
    -- Only the model's last message is the code.
    self.text = ""
    self.status = (event.type == "tool.started" and "" or "Waiting for approval: ") .. chunks.line(event.title, 60)
  elseif event.type == "run.retrying" then
    self.status = "Retrying"
  else
    return
  end
  if #self.text > 2 * MAX_BYTES then
    self.text = self.text:sub(-MAX_BYTES):gsub("^[^\n]*\n", "")
    self.inline = false
  end
  if not self.is_draw_scheduled then
    self.is_draw_scheduled = true
    vim.defer_fn(function()
      self:draw()
    end, REDRAW_MS)
  end
end

function Ghost:close()
  if self.mark and api.nvim_buf_is_valid(self.buf) then
    api.nvim_buf_del_extmark(self.buf, NAMESPACE, self.mark)
  end
  self.mark = nil
end

return Ghost
