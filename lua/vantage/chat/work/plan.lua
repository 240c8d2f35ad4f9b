-- `:VantagePlan`: shows the plan that waits for approval in a buffer that the user can edit, and approves it.
local client = require("vantage.daemon.client")
local float = require("vantage.ui.float")
local keys = require("vantage.ui.keys")
local notify = require("vantage.ui.notify")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local MAX_WIDTH = 100

---@alias vantage.Plan { run: string, text: string }

---The buffer of each session's plan. It keeps the user's edits while it is hidden.
---@type table<string, { run: string, buf: integer }?>
local drafts = {}

---@param chat vantage.Chat
---@param done fun(session: string, plan: vantage.Plan)
local function fetch(chat, done)
  local session = chat.conversation.session
  if not session then
    return notify.info("There is no plan yet. Ask for one with /plan in the chat.")
  end
  client.request({ method = "GET", path = "/v1/sessions/" .. session .. "/plan" }, function(problem, plan)
    if problem then
      return notify.info(problem.detail)
    elseif chat.conversation.session == session then
      done(session, plan)
    end
  end)
end

---@param session string
---@param run string
---@return integer? buf
local function draft_of(session, run)
  local draft = drafts[session]
  return draft and draft.run == run and api.nvim_buf_is_loaded(draft.buf) and draft.buf or nil
end

---@param buf integer
local function close(buf)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    api.nvim_win_close(win, true)
  end
end

---Approves the plan, with any edits that the user has made, and starts the work.
---@param chat vantage.Chat
function M.approve(chat)
  fetch(chat, function(session, plan)
    local buf = draft_of(session, plan.run)
    local text = buf and vim.trim(table.concat(api.nvim_buf_get_lines(buf, 0, -1, false), "\n")) or plan.text
    if text == "" then
      return notify.info("The plan is empty, so it was not approved.")
    elseif buf then
      close(buf)
    end
    chat.plan = false
    chat:on_status_change()
    local run = chat:to_run({ prompt = text, args = { approve_plan = true }, added = {}, mentioned = {} })
    chat.conversation:submit(run, require("vantage.editor.scope").place(), notify.if_problem)
    chat:show():follow()
  end)
end

---@param session string
---@param plan vantage.Plan
---@return integer buf
local function make_draft(session, plan)
  local earlier = drafts[session]
  if earlier and api.nvim_buf_is_valid(earlier.buf) then
    api.nvim_buf_delete(earlier.buf, { force = true })
  end
  local buf = window.scratch("hide")
  drafts[session] = { run = plan.run, buf = buf }
  api.nvim_buf_set_name(buf, ("vantage://%d/plan"):format(buf))
  -- Undo must not go back to an empty buffer.
  local levels = vim.bo[buf].undolevels
  vim.bo[buf].undolevels = -1
  api.nvim_buf_set_lines(buf, 0, -1, false, vim.split(plan.text, "\n", { plain = true }))
  vim.bo[buf].undolevels = levels
  return buf
end

---Opens the plan in a float.
---@param chat vantage.Chat
function M.edit(chat)
  fetch(chat, function(session, plan)
    local buf = draft_of(session, plan.run) or make_draft(session, plan)
    local function approve()
      local draft = drafts[session]
      fetch(chat, function(_, current)
        if not draft or current.run ~= draft.run then
          return notify.info("The model has written a newer plan. Open it with :VantagePlan.")
        end
        M.approve(chat)
      end)
    end
    local function hide()
      close(buf)
    end
    local bindings = {
      { keys = "<CR>", label = "approve and start", action = approve },
      { keys = "q", label = "close", action = hide },
    }
    local win ---@type integer
    local function draw()
      float.label(win, "Plan", bindings)
      api.nvim_win_set_height(win, float.max_height())
    end
    close(buf)
    vim.cmd.stopinsert()
    win = float.open(buf, MAX_WIDTH, draw)
    window.set_prose_options(win, { conceallevel = 0, foldcolumn = "0" })
    keys.bind(buf, bindings)
    draw()
    if vim.bo[buf].filetype == "" then
      vim.bo[buf].filetype = "markdown"
    end
  end)
end

---@param opts vantage.Args With `bang`, the plan is approved without being shown.
function M.show(opts)
  local chat = require("vantage.chat").current()
  if opts.bang then
    M.approve(chat)
  else
    M.edit(chat)
  end
end

return M
