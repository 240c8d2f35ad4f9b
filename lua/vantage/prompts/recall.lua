-- Brings past prompts back into a buffer, with the arrow keys or from a list.
local chunks = require("vantage.ui.chunks")
local history = require("vantage.prompts.history")
local input = require("vantage.prompts.input")
local keys = require("vantage.ui.keys")
local notify = require("vantage.ui.notify")

local api = vim.api
local M = {}

local LABEL_CELLS = 120

---@class vantage.Cycle
---@field texts? string[] The workspace's prompts, newest first.
---@field revision? integer The history's revision when `texts` was requested.
---@field index integer The index of the prompt that is shown. 0 means the text that the user was typing.
---@field typed table<integer, string> The text as the user left it, by index.
---@field pending_steps integer The steps that the user took before `texts` arrived.

local cycles = {} ---@type table<integer, vantage.Cycle>

---@param buf integer
---@param text string
local function show(buf, text)
  input.write(buf, text)
  if api.nvim_get_current_buf() == buf then
    api.nvim_win_set_cursor(0, { api.nvim_buf_line_count(buf), vim.v.maxcol })
  end
end

---Only a command that the user has typed comes back as a command.
---@param entry vantage.HistoryEntry
---@return string
local function text_of(entry)
  return entry.kind == "shell" and entry.text or input.as_text(entry.text)
end

---@param buf integer
---@param index integer
local function go_to(buf, index)
  local cycle = cycles[buf]
  index = math.max(0, math.min(index, #cycle.texts))
  if index ~= cycle.index then
    cycle.typed[cycle.index] = table.concat(api.nvim_buf_get_lines(buf, 0, -1, false), "\n")
    cycle.index = index
    show(buf, cycle.typed[index] or cycle.texts[index])
  end
end

---Shows the text that the user was typing again, if the buffer shows a past prompt.
---@param buf integer
function M.return_to_draft(buf)
  if cycles[buf] and cycles[buf].index > 0 then
    go_to(buf, 0)
  end
end

---Ends the cycling, and keeps the buffer's current text. Returns the text that the user had typed before cycling.
---@param buf integer
---@return string?
function M.reset(buf)
  local cycle = cycles[buf]
  if cycle then
    local typed_before = cycle.index > 0 and cycle.typed[0] or nil
    cycle.index = 0
    cycle.typed = {}
    return typed_before
  end
end

---@param buf integer
---@param keymaps { history_prev: vantage.Keys, history_next: vantage.Keys }
function M.attach(buf, keymaps)
  if history.enabled() == false then
    return
  end
  local cycle = { index = 0, typed = {}, pending_steps = 0 } ---@type vantage.Cycle
  local bindings ---@type vantage.Binding[]
  cycles[buf] = cycle

  local function refresh()
    if cycle.index > 0 then
      return
    end
    local revision = history.revision
    cycle.texts = nil
    cycle.revision = revision
    history.load(input.place(buf), function(entries, problem)
      if cycles[buf] ~= cycle or cycle.index > 0 or cycle.revision ~= revision then
        return
      elseif not entries and not problem then
        cycles[buf] = nil
        return keys.unbind(buf, bindings)
      end
      cycle.typed = {}
      cycle.texts = vim.tbl_map(text_of, entries or {})
      go_to(buf, cycle.pending_steps)
      cycle.pending_steps = 0
    end)
  end

  ---@param by integer
  ---@return fun()
  local function stepper(by)
    return function()
      if vim.fn.pumvisible() == 1 then
        return api.nvim_feedkeys(vim.keycode(by == 1 and "<C-p>" or "<C-n>"), "in", false)
      end
      if cycle.revision ~= history.revision then
        refresh()
      end
      if cycle.texts then
        go_to(buf, cycle.index + by)
      else
        cycle.pending_steps = math.max(0, cycle.pending_steps + by)
      end
    end
  end

  bindings = {
    { keys = keymaps.history_prev, label = "older prompt", modes = { "n", "i" }, action = stepper(1) },
    { keys = keymaps.history_next, label = "newer prompt", modes = { "n", "i" }, action = stepper(-1) },
  }
  keys.bind(buf, bindings)
  api.nvim_create_autocmd("BufEnter", {
    buffer = buf,
    callback = function()
      if cycles[buf] then
        refresh()
      end
    end,
  })
  api.nvim_create_autocmd("BufWipeout", {
    buffer = buf,
    callback = function()
      cycles[buf] = nil
    end,
  })
end

---@param entry vantage.HistoryEntry
---@return string
local function label(entry)
  local when = os.date("%b %d %H:%M", entry.timestamp)
  return chunks.line(
    ("%s %s  %s: %s"):format(entry.submitted and " " or "~", when, entry.kind, entry.text),
    LABEL_CELLS
  )
end

function M.pick()
  local buf = api.nvim_get_current_buf()
  local takes_prompts = vim.b.vantage_prompt_buffer or vim.b.vantage_composition
  history.load(input.place(buf), function(entries, problem)
    if problem then
      return notify.error(problem.detail)
    elseif not entries or #entries == 0 then
      return notify.info(entries and "This workspace has no prompt history." or "History is off. See history.enabled.")
    end
    vim.ui.select(
      entries,
      { prompt = "Vantage history", kind = "vantage.history", format_item = label },
      function(entry)
        if entry and takes_prompts and api.nvim_buf_is_loaded(buf) then
          -- The replaced text is recorded, so that the user can recall it.
          history.record({ kind = "prompt", text = input.read(buf), place = input.place(buf), draft = true })
          show(buf, text_of(entry))
        elseif entry then
          vim.fn.setreg('"', (entry.text:gsub("%z", "")), "c")
          notify.info("Yanked the prompt.")
        end
      end
    )
  end)
end

return M
