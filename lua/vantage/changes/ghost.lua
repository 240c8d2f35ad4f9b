-- Shows, at its place in the buffer, that an edit is under way and what has come of it. The text itself is untouched.
require("vantage.ui.highlights")
local chunks = require("vantage.ui.chunks")

local api = vim.api

local NAMESPACE = api.nvim_create_namespace("vantage.ghost")
local REDRAW_MS = 30
---Of a longer answer, the end is shown.
local MAX_LINES, MAX_BYTES = 20, 4000

api.nvim_set_hl(0, "VantageGhost", { link = "Comment", default = true })

---@class vantage.Ghost
---@field private buf integer
---@field private mark integer? Until it is closed.
---@field private inline boolean Whether the text starts at the mark, or on the line below it.
---@field private above boolean
---@field private message string[] Takes the place of the usual words, and may have a highlight group.
---@field private status string?
---@field private text string
---@field private due boolean
local Ghost = {}
Ghost.__index = Ghost

---@param buf integer
---@param line integer From 1.
---@param column integer? Where the text goes in that line. Without it, the text is shown on lines of its own.
---@param look vantage.InlineLook
---@return vantage.Ghost
function Ghost.open(buf, line, column, look)
  local mark = api.nvim_buf_set_extmark(buf, NAMESPACE, line - 1, column or 0, { strict = false })
  local fields = { buf = buf, mark = mark, inline = column ~= nil, text = "", due = false }
  fields.above, fields.message = look.side == "above", look.message or {}
  local self = setmetatable(fields, Ghost)
  self:draw()
  return self
end

---@private
function Ghost:draw()
  self.due = false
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
  local status = self.status or chunks.line(self.message[1] or self.text == "" and "Working" or "Writing")
  local words = "● " .. status:gsub("%.%.%.$", ""):gsub("…$", "") .. "…"
  table.insert(
    lines,
    { { words, (self.message[2] or ""):match("^[%w_.@]+$") or "VantageBusy" }, { "  :VantageCancel", "VantageMuted" } }
  )
  local look = { id = self.mark, virt_text = first, virt_text_pos = "inline", virt_lines = lines, strict = false }
  look.virt_lines_above = self.above and place[1] > 0
  api.nvim_buf_set_extmark(self.buf, NAMESPACE, place[1], place[2], look)
end

---@param event vantage.Event
---@param with_text boolean Whether the model's text is the code to come.
function Ghost:apply(event, with_text)
  if event.type == "text.delta" and with_text then
    self.status, self.text = nil, self.text .. event.text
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
    self.text, self.inline = self.text:sub(-MAX_BYTES):gsub("^[^\n]*\n", ""), false
  end
  if not self.due then
    self.due = true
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
