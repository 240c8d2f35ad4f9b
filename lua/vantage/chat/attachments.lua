-- Holds the attachments of the next prompt, and measures their size in tokens.
local client = require("vantage.daemon.client")
local config = require("vantage.config")

---Measuring waits for a pause in typing. An attachment that is sent at once is never measured.
local MEASURE_AFTER_MS = 200

---The error codes that an attachment can cause. Such an attachment is dropped, since it would fail again.
local CONTEXT_ERRORS = { forbidden = true, too_large = true }
local FILE_ERRORS = { forbidden = true, too_large = true, unsupported_input = true, invalid_request = true }

---An attachment is either context or a file that the daemon reads.
---@class vantage.Attachment
---@field label string
---@field context? vantage.Context
---@field file? { path: string, name: string? }
---@field word? string The mention in the input that made this attachment.
---@field tokens? integer|false False while the size is being measured, or if measuring failed.

---@class vantage.Attachments
---@field private added vantage.Attachment[]
---@field private mentioned vantage.Attachment[] The attachments that `draft` mentioned at the last pause in typing.
---@field private draft string
---@field private changes integer
---@field private on_change fun()
---@field private root fun(): string
local Attachments = {}
Attachments.__index = Attachments

---@param on_change fun()
---@param root fun(): string
---@return vantage.Attachments
function Attachments.new(on_change, root)
  return setmetatable(
    { added = {}, mentioned = {}, draft = "", changes = 0, on_change = on_change, root = root },
    Attachments
  )
end

---@return vantage.Attachment[]
function Attachments:all()
  return vim.list_extend(vim.list_slice(self.added), self.mentioned)
end

---@param attachment vantage.Attachment
function Attachments:add(attachment)
  local path = (attachment.file or attachment.context).path
  self.added = vim.tbl_filter(function(other)
    return other.label ~= attachment.label or (other.file or other.context).path ~= path
  end, self.added)
  table.insert(self.added, attachment)
  self:measure_soon()
end

---@param attachment vantage.Attachment? Nil drops everything that was added.
function Attachments:drop(attachment)
  self.added = vim.tbl_filter(function(other)
    return attachment ~= nil and other ~= attachment
  end, self.added)
  self.on_change()
end

---@return vantage.Attachment[] added
function Attachments:take()
  local added = self.added
  self.added = {}
  self.mentioned = {}
  self.draft = ""
  return added
end

---@param added vantage.Attachment[]
---@param problem vantage.Problem Why the attachments were not sent.
function Attachments:return_unsent(added, problem)
  local kept = vim.tbl_filter(function(attachment)
    return not (attachment.file and FILE_ERRORS or CONTEXT_ERRORS)[problem.code]
  end, added)
  self.added = vim.list_extend(kept, self.added)
end

---Returns the attachments of a prompt's `#` mentions. The daemon attaches the files of `@path` mentions itself.
---@param text string
---@return vantage.Attachment[]
---@return string? err
function Attachments.from_editor(text)
  if not text:find("#", 1, true) then
    return {}
  end
  return require("vantage.chat.mentions").expand(text)
end

---@param text string The current text of the input.
function Attachments:follow_draft(text)
  self.draft = text
  if #self.mentioned > 0 or text:find("[@#]") then
    self:measure_soon()
  end
end

---@private
function Attachments:measure_soon()
  self.changes = self.changes + 1
  local changes = self.changes
  vim.defer_fn(function()
    if changes == self.changes then
      self:find_mentions()
    end
  end, MEASURE_AFTER_MS)
end

---Asks the daemon which files the draft's `@path` mentions would attach, and then measures all attachments.
---@package
function Attachments:find_mentions()
  local draft = self.draft
  if not draft:find("@", 1, true) then
    return self:measure({})
  end
  local request =
    { method = "POST", path = "/v1/references", query = { workspace = self.root() }, body = { text = draft } }
  client.request(request, function(problem, expanded)
    if draft ~= self.draft then
      return
    end
    self:measure(vim.tbl_map(function(file)
      return { context = file.context, label = file.label, word = file.mention }
    end, problem and {} or expanded.attachments))
  end)
end

---@package
---@param mentioned_files vantage.Attachment[]
function Attachments:measure(mentioned_files)
  local known = {}
  for _, attachment in ipairs(self.mentioned) do
    known[attachment.label] = attachment
  end
  self.mentioned = vim.tbl_map(function(attachment)
    return known[attachment.label] or attachment
  end, vim.list_extend(mentioned_files, (Attachments.from_editor(self.draft))))
  for _, attachment in ipairs(self:all()) do
    if attachment.tokens == nil then
      attachment.tokens = false
      local body = { context = { attachment.context }, attachments = { attachment.file } }
      body.setup, body.env = config.setup, vim.fn.environ()
      local request = { method = "POST", path = "/v1/preview", query = { workspace = self.root() }, body = body }
      -- A failure is ignored here. Sending the prompt will fail in the same way, and report why.
      client.request(request, function(_, preview)
        attachment.tokens = vim.tbl_get(preview or {}, "attached", 1, "tokens") or false
        self.on_change()
      end)
    end
  end
  self.on_change()
end

---@param attachments vantage.Attachment[]
---@return string? size The total size of the attachments that have been measured.
function Attachments.size(attachments)
  local total ---@type integer?
  for _, attachment in ipairs(attachments) do
    total = attachment.tokens and (total or 0) + attachment.tokens or total
  end
  return total and (total < 1000 and total or ("%.1fk"):format(total / 1000)) .. " tokens"
end

return Attachments
