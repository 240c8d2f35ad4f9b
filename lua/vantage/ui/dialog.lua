-- A float that shows some text and offers choices. It closes when the user chooses.
local float = require("vantage.ui.float")
local keys = require("vantage.ui.keys")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local MAX_WIDTH = 110
---In a dialog that opened by itself, keys work only after this delay. Earlier keys were meant for another window.
local GRACE_MS = 500

---The text, its highlight group, and whether the highlight fills the row.
---@alias vantage.DialogLine { [1]: string, [2]: string?, [3]: boolean? }

---@class vantage.DialogChoice: vantage.Binding
---@field unlisted? boolean Leaves the key out of the border, because the text shows it.

---@class vantage.DialogOpts
---@field title string
---@field filetype string
---@field lines vantage.DialogLine[]
---@field choices vantage.DialogChoice[]
---@field unprompted? boolean Whether the dialog opened without a command from the user.

---@param buf integer
---@param lines vantage.DialogLine[]
local function fill(buf, lines)
  local texts = {}
  local spans = {}
  for _, line in ipairs(lines) do
    local first = #texts
    local previous = spans[#spans]
    vim.list_extend(texts, vim.split(line[1], "\n", { plain = true }))
    if previous and previous.last == first and previous.group == line[2] then
      previous.last = #texts
    elseif line[2] then
      table.insert(spans, { first = first, last = #texts, group = line[2], wide = line[3] })
    end
  end
  api.nvim_buf_set_lines(buf, 0, -1, false, texts)
  vim.bo[buf].modifiable = false
  local namespace = api.nvim_create_namespace("vantage.dialog")
  for _, span in ipairs(spans) do
    local mark = { end_row = span.last, hl_group = span.group, hl_eol = span.wide }
    api.nvim_buf_set_extmark(buf, namespace, span.first, 0, mark)
  end
end

---@param opts vantage.DialogOpts
---@return fun() close
function M.open(opts)
  local buf = window.scratch("wipe")
  local origin = api.nvim_get_current_win()
  fill(buf, opts.lines)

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
  end, opts.choices)
  table.insert(bindings, { keys = { "q", "<Esc>" }, label = "close", action = close })
  local listed = vim.tbl_filter(function(binding)
    return not binding.unlisted
  end, bindings)

  local win ---@type integer
  local function draw()
    float.label(win, opts.title, listed)
    window.fit(win, 1, float.max_height())
  end
  local function bind()
    if api.nvim_buf_is_valid(buf) then
      keys.bind(buf, bindings)
      vim.bo[buf].filetype = opts.filetype
    end
  end
  vim.cmd.stopinsert()
  win = float.open(buf, MAX_WIDTH, draw)
  window.set_prose_options(win, { conceallevel = 0, linebreak = false, breakindent = false })
  draw()
  if opts.unprompted then
    vim.defer_fn(bind, GRACE_MS)
  else
    bind()
  end
  return close
end

return M
