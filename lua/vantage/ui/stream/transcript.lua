-- Draws a session's entries and events. The chat and the answer float each have one transcript.
local Document = require("vantage.ui.stream.document")
local parts = require("vantage.ui.stream.parts")

---@class vantage.TranscriptOpts: vantage.DocumentHooks
---@field answers_only? boolean Leaves the prompts out.
---@field details? boolean Shows the output, time and result of tool calls.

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

---Shows, replaces or removes a temporary part. A retry notice belongs to the current run, so it goes above queued
---prompts.
---@param key string
---@param part vantage.Part?
function Transcript:set_temporary(key, part)
  local old = self.temporary[key]
  self.temporary[key] = part
  if old then
    self:replace(old, part)
  elseif part and key == "retry" then
    self.document:splice(#self.document.parts - vim.tbl_count(self.temporary) + 2, 0, { part })
  elseif part then
    self.document:splice(#self.document.parts + 1, 0, { part })
  end
end

---@package
---@param added vantage.Part[]
function Transcript:add(added)
  self.document:splice(#self.document.parts - vim.tbl_count(self.temporary) + 1, 0, added)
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
  if draft then
    self.drafts[entry.id] = nil
    for _, part in pairs(draft) do
      self.document:finish(part)
    end
  elseif running then
    self.tools[entry.call] = nil
    self:replace(running.part, parts.entry(entry, self.details)[1])
    self.document:fill_windows()
  elseif not (self.answers_only and entry.kind == "user") then
    self:add(parts.entry(entry, self.details))
  end
end

on["tool.started"] = function(self, event)
  if not self.tools[event.call] then
    self.tools[event.call] = { title = event.title, part = parts.running_tool(event.title) }
    self:add({ self.tools[event.call].part })
  end
end

on["tool.output"] = function(self, event)
  local running = self.details and self.tools[event.call]
  if running then
    local part = parts.running_tool(running.title, event.text)
    self:replace(running.part, part)
    running.part = part
  end
end

on["approval.requested"] = function(self, event)
  if not self.approvals[event.id] then
    self.approvals[event.id] = { run = event.run, part = parts.approval(event) }
    self:add({ self.approvals[event.id].part })
  end
end

on["approval.answered"] = function(self, event)
  self:remove_approval(event.id)
end

on["run.queued"] = function(self, event)
  if not self.answers_only then
    self:set_temporary(event.run, parts.unsent("Queued", event.prompt))
  end
end

on["run.retrying"] = function(self, event)
  self:set_temporary("retry", parts.retry(event))
end

on["run.finished"] = function(self, event)
  for id, approval in pairs(self.approvals) do
    if approval.run == event.run then
      self:remove_approval(id)
    end
  end
  local queued = self.temporary[event.run]
  if queued then
    -- The queued prompt never became an entry. It stays on screen, since the user may have no other copy.
    self:set_temporary(event.run)
    self:add({ parts.unsent("Not sent", table.concat(queued.lines, "\n")) })
  else
    self:set_temporary("retry")
  end
end

---@param event vantage.Event
function Transcript:apply(event)
  if on[event.type] then
    on[event.type](self, event)
  end
end

return Transcript
