-- The chat: one panel, and the conversation that it shows.
local Conversation = require("vantage.chat.conversation")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

---Code, or a file for the daemon to read.
---@alias vantage.Attachment { context: vantage.Context?, file: { path: string, name: string? }?, label: string }

---Refusals that what is attached may have caused, and would cause again.
local ABOUT_CODE = { forbidden = true, too_large = true }
local ABOUT_FILES = { forbidden = true, too_large = true, unsupported_input = true, invalid_request = true }

local panel ---@type vantage.Panel?
local chosen_model ---@type string? By `:VantageModel`.
local attached = {} ---@type vantage.Attachment[] What goes with the next prompt.

local function relabel()
  if panel then
    panel:label()
  end
  vim.cmd.redrawstatus({ bang = true })
  vim.api.nvim_exec_autocmds("User", { pattern = "VantageStatus", modeline = false })
end

local conversation = Conversation.new(relabel)

---@param attachment vantage.Attachment
local function attach(attachment)
  local path = (attachment.file or attachment.context).path
  attached = vim.tbl_filter(function(other)
    return other.label ~= attachment.label or (other.file or other.context).path ~= path
  end, attached)
  table.insert(attached, attachment)
end

---@param prompt string
local function submit(prompt)
  local sent, target = attached, conversation
  attached = {}
  local context, files = {}, {}
  for _, attachment in ipairs(sent) do
    table.insert(attachment.file and files or context, attachment.file or attachment.context)
  end
  local run = { prompt = prompt, context = #context > 0 and context or { scope.focus() }, attachments = files }
  target:submit(run, scope.place(), function(problem)
    local kept = vim.tbl_filter(function(attachment)
      return not (attachment.file and ABOUT_FILES or ABOUT_CODE)[problem.code]
    end, sent)
    attached = vim.list_extend(kept, attached)
    assert(panel, "the panel is shown with the first prompt"):restore(prompt)
    target:show_problem(problem)
    local document = target:document()
    if not document or vim.fn.bufwinid(document.buf) == -1 then
      notify.error(problem.detail)
    end
    if problem.code == "no_model" then
      require("vantage.models.choice").offer(function()
        if target == conversation then
          assert(panel, "the prompt is back in its input"):submit()
        end
      end)
    end
  end)
end

---@return vantage.Panel
local function make_panel()
  return require("vantage.chat.panel").new({
    submit = function(text)
      M.open({ args = text })
    end,
    cancel = function()
      M.cancel(notify.if_problem)
    end,
    new = function()
      M.start({})
    end,
    sessions = function()
      require("vantage.chat.sessions").pick(false)
    end,
    on_transcript_lost = function()
      conversation:detach()
    end,
    paste = function()
      require("vantage.chat.add").paste()
    end,
    status = M.status,
  })
end

---@return vantage.Panel
local function show()
  panel = panel or make_panel()
  local opened, document = panel:show(), conversation:document()
  if not document then
    conversation:attach(panel.transcript)
  elseif opened then
    document:adopt(opened)
  end
  return panel
end

---@param session? vantage.Session
local function switch(session)
  conversation:detach()
  conversation, attached = Conversation.new(relabel, session), {}
  if chosen_model and not session then
    conversation:use_model(chosen_model)
  end
end

---Shows the chat. With a prompt it sends that, and without one it moves the cursor to the input.
---@param opts vantage.CommandOpts
function M.open(opts)
  if scope.lines(opts) ~= "cursor" then
    local context, label = scope.take_code(opts)
    attach({ context = context, label = label })
  end
  local prompt = vim.trim(opts.args or "")
  if prompt == "" then
    return show():focus()
  end
  -- The model can begin while the windows are drawn.
  submit(prompt)
  show():follow()
end

---@param opts vantage.CommandOpts
function M.start(opts)
  switch(nil)
  M.open(opts)
end

---@param session vantage.Session
function M.resume(session)
  switch(session)
  show()
end

---Queues something for the next prompt, and shows that it waits.
---@param attachment vantage.Attachment
function M.add(attachment)
  attach(attachment)
  show()
end

function M.drop_attachments()
  attached = {}
  relabel()
end

---For this conversation and for new ones.
---@param name string
function M.use_model(name)
  chosen_model = name
  conversation:use_model(name)
end

---@return vantage.PanelStatus
function M.status()
  local stats = conversation.stats:read(conversation.model)
  local labels = vim.tbl_map(function(attachment)
    return attachment.label
  end, attached)
  return {
    title = conversation.title,
    model = stats.left,
    stats = stats,
    busy = conversation:is_busy(),
    attached = labels,
  }
end

---@return string? id Of the conversation that the chat shows. A new one has none until its first prompt.
function M.session()
  return conversation.session
end

---Puts a prompt back in the input, and opens no window.
---@param text string
function M.restore_prompt(text)
  panel = panel or make_panel()
  panel:restore(text)
end

---@param done vantage.OnCancelled
function M.cancel(done)
  conversation:cancel(done)
end

return M
