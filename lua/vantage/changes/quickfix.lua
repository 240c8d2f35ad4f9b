-- `:VantageChanges`: lists the workspace's hunks in quickfix.
local buffers = require("vantage.editor.buffers")
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")
local pending = require("vantage.changes.pending")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

local TITLE = "Vantage changes"

---@param file vantage.FileChanges
---@param items vim.quickfix.entry[]
local function add_entries(file, items)
  local buf = buffers.find(file.path)
  local place = buf and { bufnr = buf } or { filename = file.path }
  for _, hunk in ipairs(file.hunks) do
    local line = buf and math.min(hunk.line, api.nvim_buf_line_count(buf)) or hunk.line
    local text = ("+%d -%d  %s"):format(hunk.count, #hunk.old, chunks.line(hunk.summary))
    table.insert(items, vim.tbl_extend("error", place, { lnum = line, text = text }))
  end
  if file.offered > 0 then
    local text = ("%d left unsaved: :VantageRestore"):format(file.offered)
    -- An entry with no line is not valid, so `:cdo` skips it.
    table.insert(items, vim.tbl_extend("error", place, { text = text }))
  end
end

function M.fill()
  local origin = api.nvim_get_current_win()
  client.request({ method = "GET", path = "/v1/changes", query = scope.place() }, function(problem, list)
    if problem then
      return notify.error(problem.detail)
    end
    local items = {}
    local is_our_list = vim.fn.getqflist({ title = true }).title == TITLE
    for _, file in ipairs(list.items) do
      pending.show(file)
      add_entries(file, items)
    end
    if #items > 0 or is_our_list then
      vim.fn.setqflist({}, is_our_list and "r" or " ", { title = TITLE, items = items })
    end
    if #items == 0 then
      notify.info("No change is pending.")
    elseif api.nvim_get_current_win() == origin and vim.fn.mode(1) == "n" and vim.fn.getcmdwintype() == "" then
      vim.cmd("botright copen " .. math.min(#items, 10))
    end
  end)
end

return M
