-- `:VantageBoard`: a live list of the conversations of all workspaces, with keys that act on the one at the cursor.
local actions = require("vantage.board.actions")
local client = require("vantage.daemon.client")
local float = require("vantage.ui.float")
local keys = require("vantage.ui.keys")
local notify = require("vantage.ui.notify")
local rows = require("vantage.board.rows")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local MAX_WIDTH = 160
local NAMESPACE = api.nvim_create_namespace("vantage.board")

---Each has a key, a label, a function in `actions.lua`, and whether the board closes first.
---@type [string, string, string, boolean][]
local KEYS = {
  { "<CR>", "open", "open", true },
  { "a", "apply", "apply", false },
  { "d", "diff", "diff", true },
  { "r", "answer", "answer", true },
  { "x", "cancel", "cancel", false },
  { "A", "apply and remove", "apply_and_remove", false },
  { "D", "discard", "discard", false },
  { "u", "restore", "restore", false },
  { "h", "hand back", "hand_back", false },
  { "c", "commit", "commit", false },
  { "R", "review", "review", true },
  { "t", "compare", "compare", true },
}

local board_win ---@type integer?

local function close()
  if board_win and api.nvim_win_is_valid(board_win) then
    api.nvim_win_close(board_win, true)
  end
end

local function show_help()
  local lines = vim.tbl_map(function(entry)
    return { ("%-5s %s"):format(entry[1], entry[2]) }
  end, KEYS)
  require("vantage.ui.dialog").open({ title = "Board keys", filetype = "vantage_help", lines = lines, choices = {} })
end

---@param at_cursor fun(): vantage.BoardRow?
---@return vantage.Binding[]
local function bindings_for(at_cursor)
  local bindings = {} ---@type vantage.Binding[]
  for index, entry in ipairs(KEYS) do
    local function act()
      local row = at_cursor()
      if row and entry[4] then
        close()
      end
      if row then
        actions[entry[3]](row)
      end
    end
    bindings[index] = { keys = entry[1], label = entry[2], action = act }
  end
  table.insert(bindings, 4, { keys = "g?", label = "keys", action = show_help })
  table.insert(bindings, { keys = "q", label = "close", action = close })
  return bindings
end

---@param buf integer
---@param lines vantage.Chunk[][]
local function fill(buf, lines)
  vim.bo[buf].modifiable = true
  api.nvim_buf_set_lines(buf, 0, -1, false, vim.tbl_map(require("vantage.ui.chunks").text, lines))
  vim.bo[buf].modifiable = false
  api.nvim_buf_clear_namespace(buf, NAMESPACE, 0, -1)
  for index, line in ipairs(lines) do
    local column = 0
    for _, chunk in ipairs(line) do
      api.nvim_buf_set_extmark(buf, NAMESPACE, index - 1, column, { end_col = column + #chunk[1], hl_group = chunk[2] })
      column = column + #chunk[1]
    end
  end
end

function M.open()
  if board_win and api.nvim_win_is_valid(board_win) then
    return api.nvim_set_current_win(board_win)
  end
  local buf = window.scratch("wipe")
  local items = nil ---@type vantage.BoardRow[]?
  local win ---@type integer
  local function at_cursor()
    return items and items[math.ceil(api.nvim_win_get_cursor(win)[1] / rows.LINES_EACH)]
  end
  local bindings = bindings_for(at_cursor)
  local function draw()
    fill(buf, rows.of(items, api.nvim_win_get_width(win)))
    float.label(win, "Board", bindings)
    window.fit(win, 1, float.max_height())
  end
  ---The cursor stays on its conversation, so that a key never acts on a row that has just moved there.
  ---@param newer vantage.BoardRow[]
  local function update(newer)
    local chosen = at_cursor()
    items = newer
    draw()
    for index, row in ipairs(newer) do
      if chosen and row.id == chosen.id then
        api.nvim_win_set_cursor(win, { (index - 1) * rows.LINES_EACH + 1, 0 })
      end
    end
  end

  vim.cmd.stopinsert()
  win = float.open(buf, MAX_WIDTH, draw)
  board_win = win
  window.set_prose_options(win, { conceallevel = 0, foldcolumn = "0", cursorline = true, wrap = false })
  keys.bind(buf, bindings)
  draw()
  local stop = client.open({
    waits_for_restart = true,
    request = function()
      return { method = "GET", path = "/v1/board/events" }
    end,
    on_response = notify.if_problem,
    on_event = function(event)
      if api.nvim_win_is_valid(win) then
        update(event --[[@as { items: vantage.BoardRow[] }]].items)
      end
    end,
  })
  api.nvim_create_autocmd("BufWipeout", { buffer = buf, once = true, callback = stop })
  vim.bo[buf].filetype = "vantage-board"
end

return M
