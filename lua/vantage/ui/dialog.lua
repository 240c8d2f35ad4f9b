-- A float that shows what is at stake, and closes with the user's choice.
local float = require("vantage.ui.float")
local keys = require("vantage.ui.keys")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local MAX_WIDTH = 110
---Keys that were meant for the window before must choose nothing.
local GRACE_MS = 500

---@alias vantage.SheetLine { [1]: string, [2]: string?, [3]: boolean? } Text, its group, and whether that fills the row.

---@class vantage.SheetChoice: vantage.Binding
---@field unlisted? boolean The text shows its key, so the border does not.

---@class vantage.SheetOpts
---@field title string
---@field filetype string
---@field lines vantage.SheetLine[]
---@field choices vantage.SheetChoice[]
---@field unasked? boolean The user did not open it.

---@param buf integer
---@param lines vantage.SheetLine[]
local function fill(buf, lines)
  local texts, spans = {}, {}
  for _, line in ipairs(lines) do
    local first, previous = #texts, spans[#spans]
    vim.list_extend(texts, vim.split(line[1], "\n", { plain = true }))
    if previous and previous.last == first and previous.group == line[2] then
      previous.last = #texts
    elseif line[2] then
      table.insert(spans, { first = first, last = #texts, group = line[2], wide = line[3] })
    end
  end
  api.nvim_buf_set_lines(buf, 0, -1, false, texts)
  vim.bo[buf].modifiable = false
  local namespace = api.nvim_create_namespace("vantage.sheet")
  for _, span in ipairs(spans) do
    local look = { end_row = span.last, hl_group = span.group, hl_eol = span.wide }
    api.nvim_buf_set_extmark(buf, namespace, span.first, 0, look)
  end
end

---@param sheet vantage.SheetOpts
---@return fun() close
function M.open(sheet)
  local buf, origin = window.scratch("wipe"), api.nvim_get_current_win()
  fill(buf, sheet.lines)

  local function close()
    if api.nvim_buf_is_valid(buf) then
      local was_current = api.nvim_get_current_buf() == buf
      api.nvim_buf_delete(buf, { force = true })
      if was_current and api.nvim_win_is_valid(origin) then
        api.nvim_set_current_win(origin)
      end
    end
  end

  local bindings = vim.tbl_map(function(choice)
    local function action()
      close()
      choice.action()
    end
    return { keys = choice.keys, label = choice.label, action = action, unlisted = choice.unlisted }
  end, sheet.choices)
  table.insert(bindings, { keys = { "q", "<Esc>" }, label = "close", action = close })
  local listed = vim.tbl_filter(function(binding)
    return not binding.unlisted
  end, bindings)

  local win ---@type integer
  local function draw()
    float.label(win, sheet.title, listed)
    window.fit(win, 1, float.max_height())
  end
  local function bind()
    if api.nvim_buf_is_valid(buf) then
      keys.bind(buf, bindings)
      vim.bo[buf].filetype = sheet.filetype
    end
  end
  vim.cmd.stopinsert()
  win = float.open(buf, MAX_WIDTH, draw)
  window.dress(win, { conceallevel = 0, linebreak = false, breakindent = false })
  draw()
  if sheet.unasked then
    vim.defer_fn(bind, GRACE_MS)
  else
    bind()
  end
  return close
end

return M
