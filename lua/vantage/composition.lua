-- The composition: a buffer in which the user collects text over time, and then sends it as one prompt.
local chunks = require("vantage.ui.chunks")
local config = require("vantage.config")
local history = require("vantage.prompts.history")
local input = require("vantage.prompts.input")
local keys = require("vantage.ui.keys")
local notify = require("vantage.ui.notify")
local recall = require("vantage.prompts.recall")
local scope = require("vantage.editor.scope")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local NAME = "vantage://composition"

local staged ---@type integer?
local entries = 0
local sending = false
---The places of the comments that were staged. A composition that has one of them is sent as a change request.
local comments = {} ---@type string[]

---@return integer? buf
local function existing()
  return staged and api.nvim_buf_is_loaded(staged) and staged or nil
end

---@param text string?
---@param draft boolean
local function record(text, draft)
  local path = (scope.focus() or {}).path
  history.record({ kind = "composition", text = text or "", place = scope.place(), path = path, draft = draft })
end

---Records the buffer's text in the history as a draft, before that text is removed.
---@param buf integer
local function save_as_draft(buf)
  record(recall.reset(buf), true)
  record(input.read(buf), true)
end

local function hide()
  local buf = existing()
  for _, win in ipairs(buf and vim.fn.win_findbuf(buf) or {}) do
    -- The last window cannot close.
    if not pcall(api.nvim_win_close, win, true) then
      api.nvim_win_call(win, vim.cmd.enew)
    end
  end
end

---@return vantage.Binding[]
local function bindings()
  local keymaps = config.ui.composition.keymaps
  local function send()
    input.in_normal_mode(M.send)
  end
  return {
    { keys = keymaps.send, label = "send", modes = { "n", "i" }, action = send },
    { keys = keymaps.close, label = "close", action = hide },
  }
end

---@return integer buf
local function buffer()
  if existing() then
    return staged --[[@as integer]]
  elseif staged and api.nvim_buf_is_valid(staged) then
    api.nvim_buf_delete(staged, { force = true })
  end
  local buf = window.scratch("hide")
  staged, vim.b[buf].vantage_composition = buf, true
  api.nvim_buf_set_name(buf, NAME)
  keys.bind(buf, bindings())
  recall.attach(buf, config.ui.composition.keymaps)
  api.nvim_create_autocmd("BufUnload", {
    buffer = buf,
    callback = function()
      save_as_draft(buf)
    end,
  })
  vim.bo[buf].filetype = "markdown"
  return buf
end

---@return integer buf
---@return integer? win Nil if the call hid the composition.
function M.toggle()
  local buf = buffer()
  local size = config.ui.composition
  if window.showing(buf) then
    hide()
    return buf, nil
  end
  local height = math.max(size.min_height, math.min(window.cells(size.height, vim.o.lines), size.max_height))
  local win = api.nvim_open_win(buf, true, { split = "below", win = -1, height = math.floor(height) })
  local statusline = " Composition%=" .. chunks.bar(keys.hints(bindings(), vim.o.columns))
  window.set_prose_options(win, { conceallevel = 0, winfixheight = true, statusline = statusline })
  api.nvim_win_set_cursor(win, { api.nvim_buf_line_count(buf), 0 })
  return buf, win
end

---@param text string?
---@param opts? { separation?: "rule"|"blank" }
---@return boolean appended
function M.append(text, opts)
  local separation = opts and opts.separation
  vim.validate("text", text, "string", true)
  vim.validate("separation", separation, function(style)
    return style == "rule" or style == "blank"
  end, true, '"rule" or "blank"')
  if not text or not text:find("%S") then
    return false
  end
  local buf = buffer()
  recall.return_to_draft(buf)
  local lines = vim.split(text:gsub("\r\n?", "\n"), "\n", { trimempty = true })
  local last = api.nvim_buf_call(buf, function()
    return vim.fn.prevnonblank(vim.fn.line("$"))
  end)
  local gap = {}
  if last > 0 then
    gap = separation == "blank" and { "" } or { "", config.composition.separator, "" }
  end
  api.nvim_buf_set_lines(buf, last, -1, false, vim.list_extend(gap, lines))
  entries = last == 0 and 1 or math.max(entries, 1) + 1
  notify.info(
    ("Staged %d %s. :VantageCompose shows the composition."):format(entries, entries == 1 and "entry" or "entries")
  )
  return true
end

---@param text string A place in a file, a colon, and what the user wants changed there.
function M.append_comment(text)
  table.insert(comments, text:match("^(.-): "))
  M.append(text, { separation = "blank" })
end

function M.clear()
  local buf = existing()
  if buf then
    save_as_draft(buf)
    input.write(buf, "")
  end
  entries = 0
  comments = {}
end

---@param buf integer
---@param text string The text that was sent.
local function on_sent(buf, text)
  record(recall.reset(buf), true)
  record(text, false)
  -- If the user changed the buffer while the answer came, its text has not been sent and must stay.
  if not api.nvim_buf_is_loaded(buf) or input.read(buf) ~= text then
    return
  end
  if config.composition.clear_on_send then
    input.write(buf, "")
    entries = 0
    comments = {}
  end
  if config.composition.close_on_send then
    hide()
  end
end

---@return integer? buf Nil if nothing can be sent now. The user is told why.
---@return string text
local function text_to_send()
  local buf = existing()
  local text = buf and input.read(buf) or ""
  if text == "" or sending then
    notify.info(
      text == "" and "Nothing is staged." or "The composition was sent and is being answered. :VantageCancel stops it."
    )
    return nil, text
  end
  return buf, text
end

---Passes the text to an asynchronous sender. The text stays in the buffer unless the sender succeeds.
---@param sender fun(text: string, done: fun(ok: boolean))
---@return boolean sent
function M.send_with(sender)
  local buf, text = text_to_send()
  if buf then
    sender(text, function(ok)
      if ok then
        on_sent(buf, text)
      end
    end)
  end
  return buf ~= nil
end

---@param text string
---@param done fun(ok: boolean)
local function send_to_model(text, done)
  sending = true
  local function on_finish(ok)
    sending = false
    done(ok)
  end
  local function is_in_text(comment)
    return text:find(comment .. ": ", 1, true) ~= nil
  end
  if vim.iter(comments):any(is_in_text) then
    return require("vantage.threads.start").send_text(text, on_finish)
  end
  require("vantage.explain.question").question({ args = text, on_finish = on_finish })
end

---@return boolean sent
function M.send()
  local on_send = config.composition.on_send
  if on_send == nil then
    return M.send_with(send_to_model)
  end
  local buf, text = text_to_send()
  if not buf then
    return false
  elseif not vim.is_callable(on_send) then
    notify.error("`composition.on_send` must be a function. Nothing was sent.")
    return false
  end
  local ran, result = pcall(on_send, text)
  if not ran or result == false then
    notify.error(
      ("composition.on_send %s. The text is still staged."):format(ran and "declined" or "failed: " .. tostring(result))
    )
    return false
  end
  on_sent(buf, text)
  return true
end

return M
