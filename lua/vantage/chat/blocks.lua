-- Yanks a code block of the transcript, or puts it in the user's file.
local Outline = require("vantage.ui.stream.outline")
local Part = require("vantage.ui.stream.part")
local long_lines = require("vantage.ui.stream.long_lines")
local navigate = require("vantage.chat.navigate")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

---@param part vantage.Part
---@param cursor integer
---@return string[]? code The lines of the part's last code block that starts at or above the cursor.
local function code_in(part, cursor)
  local outline = Outline.new()
  -- The outline does not scan the last line, so an empty one is added.
  outline:extend(vim.list_extend(vim.list_slice(part.lines), { "" }))
  local fence = vim.iter(outline.fences):rfind(function(candidate)
    return Part.text_row(part) + candidate.first <= cursor
  end)
  return fence
    and vim.tbl_map(function(line)
      return line:sub(math.min(#line:match("^ *"), fence.indent) + 1)
    end, long_lines.whole(part, fence.first + 1, fence.last and fence.last - 1 or #part.lines))
end

---@param chat vantage.Chat
---@return string[]? code The lines of the code block at the cursor, or of the nearest one above it.
local function nearest(chat)
  for part in navigate.parts_above(chat) do
    local code = part.markdown and code_in(part, vim.fn.line("."))
    if code then
      return code
    end
  end
  notify.info("There is no code block at or above the cursor.")
end

---@param chat vantage.Chat
function M.yank(chat)
  local code = nearest(chat)
  if code then
    local lines = vim.tbl_map(function(line)
      return (line:gsub("%z", "\n"))
    end, code)
    vim.fn.setreg(vim.v.register, lines, "lu")
    notify.info(("Yanked %d line%s."):format(#code, #code == 1 and "" or "s"))
  end
end

---@param win integer
---@return { label: string, from: integer, to: integer }[] places Row ranges, counted from 0, that exclude `to`.
local function places(win)
  local buf = api.nvim_win_get_buf(win)
  local cursor = api.nvim_win_get_cursor(win)[1]
  local first = api.nvim_buf_get_mark(buf, "<")[1]
  local last = api.nvim_buf_get_mark(buf, ">")[1]
  local all = {
    { label = "Below line " .. cursor, from = cursor, to = cursor },
    { label = "In place of the whole buffer", from = 0, to = -1 },
  }
  if first > 0 then
    table.insert(
      all,
      1,
      { label = ("In place of lines %d-%d, last selected"):format(first, last), from = first - 1, to = last }
    )
  end
  return all
end

---@param chat vantage.Chat
function M.apply(chat)
  local code = nearest(chat)
  local win = scope.file_window()
  if not code then
    return
  elseif not win then
    return notify.info("Open the file that the code should go into.")
  end
  local buf = api.nvim_win_get_buf(win)
  local name = vim.fs.basename(api.nvim_buf_get_name(buf))
  local version = api.nvim_buf_get_changedtick(buf)
  vim.ui.select(places(win), {
    prompt = "Put the code in " .. name,
    kind = "vantage.apply",
    format_item = function(place)
      return place.label
    end,
  }, function(place)
    if not place then
      return
    elseif not api.nvim_buf_is_loaded(buf) or api.nvim_buf_get_changedtick(buf) ~= version then
      return notify.error(name .. " changed while you were choosing. Choose again.")
    elseif not vim.bo[buf].modifiable then
      return notify.error(name .. " is not modifiable.")
    end
    api.nvim_buf_call(buf, function()
      -- Setting this option ends an undo step.
      vim.go.undolevels = vim.go.undolevels
      api.nvim_buf_set_lines(buf, place.from, place.to, false, code)
      vim.go.undolevels = vim.go.undolevels
    end)
  end)
end

return M
