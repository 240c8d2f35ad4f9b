-- Draws a session's entries and events. The chat and the answer float each have one transcript.
local Document = require("vantage.ui.stream.document")
local chunks = require("vantage.ui.chunks")
local parts = require("vantage.ui.stream.parts")
local tool_parts = require("vantage.ui.stream.tool_parts")

---@class vantage.TranscriptOpts: vantage.DocumentHooks
---@field answers_only? boolean Leaves the prompts out.
---@field details? boolean Shows the output, time, result and changes of tool calls. The caller then draws the approvals.

---@alias vantage.Draft { answer: vantage.Part?, reasoning: vantage.Part? }

---@class vantage.Transcript
---@field document vantage.Document
---@field package answers_only boolean
---@field package details boolean
---@field package drafts table<string, vantage.Draft?> The messages that are still streaming, by entry id.
---@field package tools table<string, { title: string, part: vantage.Part }?> The running tool calls, by call id.
---@field package approvals table<string, { run: string, part: vantage.Part }?> The waiting approvals, by id.
---@field package temporary table<string, vantage.Part?> Temporary parts, which stay below all other parts.
local Transcript = {}
Transcript.__index = Transcript

---@param buf integer
---@param opts vantage.TranscriptOpts
---@return vantage.Transcript
function Transcript.new(buf, opts)
  return setmetatable({
    document = Document.new(buf, opts),
    answers_only = opts.answers_only == true,
    details = opts.details == true,
    drafts = {},
    tools = {},
    approvals = {},
    temporary = {},
  }, Transcript)
end

---Draws stored entries above the existing parts.
---@param entries vantage.Entry[]
function Transcript:prepend(entries)
  local all = {}
  for _, entry in ipairs(entries) do
    vim.list_extend(all, parts.entry(entry, self.details))
  end
  self.document:splice(1, 0, all)
end

---Shows, replaces or removes a temporary part.
---@param key string
---@param part vantage.Part?
function Transcript:set_temporary(key, part)
  local old = self.temporary[key]
  self.temporary[key] = part
  if old then
    self:replace(old, part)
  elseif part and part.position == "first" then
    self.document:splice(#self.document.parts - vim.tbl_count(self.temporary) + 2, 0, { part })
  elseif part then
    local last = self.document.parts[#self.document.parts]
    self.document:splice(#self.document.parts + (last and last.position == "last" and 0 or 1), 0, { part })
  end
end

---Shows, replaces or removes a temporary part that has only rows. Nothing is redrawn if their text is the same.
---@param key string
---@param rows vantage.Row[]
function Transcript:set_temporary_rows(key, rows)
  local old = self.temporary[key]
  if not vim.deep_equal(vim.tbl_map(chunks.text, rows), vim.tbl_map(chunks.text, old and old.rows or {})) then
    self:set_temporary(key, rows[1] and { lines = {}, rows = rows })
    self.document:fill_windows()
  elseif old then
    old.rows = rows
  end
end

---@package
---@param added vantage.Part[]
function Transcript:add(added)
  self.document:splice(#self.document.parts - vim.tbl_count(self.temporary) + 1, 0, added)
end

---Adds the result of a call that never ran. Results come in the order of the calls, so it goes above the running calls.
---@package
---@param result vantage.Part
function Transcript:add_above_running(result)
  local is_running = {}
  for _, running in pairs(self.tools) do
    is_running[running.part] = true
  end
  local index = #self.document.parts - vim.tbl_count(self.temporary)
  while is_running[self.document.parts[index]] do
    index = index - 1
  end
  self.document:splice(index + 1, 0, { result })
end

---@package
---@param draft vantage.Draft
function Transcript:finish(draft)
  for _, part in pairs(draft) do
    self.document:finish(part)
  end
  local laid_out = draft.answer and parts.with_tables(draft.answer)
  if laid_out and laid_out[1] ~= draft.answer then
    self.document:redraw_as(draft.answer, laid_out)
  end
end

---@package
---@param old vantage.Part
---@param new vantage.Part?
function Transcript:replace(old, new)
  self.document:splice(self.document:index_of(old), 1, { new })
end

---@package
---@param entry string
---@param kind "answer"|"reasoning"
---@param text string
function Transcript:stream(entry, kind, text)
  if text == "" then
    return
  end
  local draft = self.drafts[entry] or {}
  self.drafts[entry] = draft
  if not draft[kind] then
    self:set_temporary("retry")
    local part = parts[kind]("")
    if draft.answer then
      self.document:splice(self.document:index_of(draft.answer), 0, { part })
    else
      self:add({ part })
    end
    draft[kind] = part
  end
  self.document:append(draft[kind], text)
end

---@package
---@param approval string
function Transcript:remove_approval(approval)
  if self.approvals[approval] then
    self:replace(self.approvals[approval].part, nil)
    self.approvals[approval] = nil
  end
end

---@type table<string, fun(self: vantage.Transcript, event: vantage.Event)>
local on = {}

on["text.delta"] = function(self, event)
  self:stream(event.entry, "answer", event.text)
end

on["reasoning.delta"] = function(self, event)
  self:stream(event.entry, "reasoning", event.text)
end

on["entry.reset"] = function(self, event)
  for _, part in pairs(self.drafts[event.entry] or {}) do
    self:replace(part, nil)
  end
  self.drafts[event.entry] = nil
  self:stream(event.entry, "reasoning", event.reasoning)
  self:stream(event.entry, "answer", event.text)
end

on["entry.added"] = function(self, event)
  local entry = event.entry ---@type vantage.Entry
  local draft = self.drafts[entry.id]
  local running = entry.kind == "tool" and self.tools[entry.call]
  self:set_temporary(entry.kind == "user" and entry.run or "retry")
  self:set_temporary("preparing")
  self:set_temporary("hook")
  if draft then
    self.drafts[entry.id] = nil
    self:finish(draft)
  elseif running then
    self.tools[entry.call] = nil
    self:replace(running.part, tool_parts.finished(entry, self.details))
    self.document:fill_windows()
  elseif entry.kind == "tool" then
    self:add_above_running(tool_parts.finished(entry, self.details))
  elseif not (self.answers_only and entry.kind == "user") then
    self:add(parts.entry(entry, self.details))
  end
end

on["tool.preparing"] = function(self, event)
  self:set_temporary("retry")
  self:set_temporary("preparing", tool_parts.preparing(event.calls))
end

on["hook.running"] = function(self, event)
  self:set_temporary("hook", event.title and tool_parts.hook(event.title))
end

on["tool.started"] = function(self, event)
  self:set_temporary("hook")
  if not self.tools[event.call] then
    self.tools[event.call] = { title = event.title, part = tool_parts.running(event.title) }
    self:add({ self.tools[event.call].part })
  end
end

on["tool.output"] = function(self, event)
  local running = self.details and self.tools[event.call]
  if running then
    local part = tool_parts.running(running.title, event.text)
    self:replace(running.part, part)
    running.part = part
  end
end

on["approval.requested"] = function(self, event)
  if not self.details and not self.approvals[event.id] then
    self.approvals[event.id] = { run = event.run, part = parts.approval(event) }
    self:add({ self.approvals[event.id].part })
  end
end

on["approval.answered"] = function(self, event)
  self:remove_approval(event.id)
end

on["run.queued"] = function(self, event)
  if not self.answers_only then
    self:set_temporary(event.run, parts.queued(event))
  end
end

on["run.retrying"] = function(self, event)
  self:set_temporary("preparing")
  self:set_temporary("retry", parts.retry(event))
end

on["run.finished"] = function(self, event)
  for id, approval in pairs(self.approvals) do
    if approval.run == event.run then
      self:remove_approval(id)
    end
  end
  self:set_temporary("hook")
  local queued = self.temporary[event.run]
  if queued then
    -- The queued prompt never became an entry. It stays on screen, since the user may have no other copy.
    self:set_temporary(event.run)
    self:add({ parts.unsent(queued.lines) })
  else
    self:set_temporary("retry")
    self:set_temporary("preparing")
  end
end

---@param event vantage.Event
function Transcript:apply(event)
  if on[event.type] then
    on[event.type](self, event)
  end
end

return Transcript
