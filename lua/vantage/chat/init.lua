-- The chat: one panel, and the conversation that it shows.
local Conversation = require("vantage.chat.conversation")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

---@alias vantage.Attachment { context: vantage.Context, label: string }

local panel ---@type vantage.Panel?
local attached = {} ---@type vantage.Attachment[] What goes with the next prompt.

local function relabel()
  if panel then
    panel:label()
  end
end

local conversation = Conversation.new(relabel)

---@param prompt string
local function submit(prompt)
  local sent, target = attached, conversation
  attached = {}
  local context = vim.tbl_map(function(attachment)
    return attachment.context
  end, sent)
  local run = { prompt = prompt, context = #context > 0 and context or { scope.focus() } }
  target:submit(run, scope.place(), function(problem)
    -- Code that is itself the problem would have the next try refused as well.
    if problem.code ~= "forbidden" and problem.code ~= "too_large" then
      attached = vim.list_extend(sent, attached)
    end
    assert(panel, "the panel is shown with the first prompt"):restore(prompt)
    target:show_problem(problem)
    local document = target:document()
    if not document or vim.fn.bufwinid(document.buf) == -1 then
      notify.error(problem.detail)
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
    status = function()
      local labels = vim.tbl_map(function(attachment)
        return attachment.label
      end, attached)
      return { title = conversation.title, model = conversation.model, busy = conversation:is_busy(), attached = labels }
    end,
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
end

---Shows the chat. With a prompt it sends that, and without one it moves the cursor to the input.
---@param opts vantage.CommandOpts
function M.open(opts)
  if scope.lines(opts) ~= "cursor" then
    local context, label = scope.take_code(opts)
    attached = vim.tbl_filter(function(attachment)
      return attachment.label ~= label or attachment.context.path ~= context.path
    end, attached)
    table.insert(attached, { context = context, label = label })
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
