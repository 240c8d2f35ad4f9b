-- Moves the cursor between messages, and opens a file that the transcript names.
local Part = require("vantage.ui.stream.part")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

---@param chat vantage.Chat
---@return Iter parts The parts from the cursor upwards. If the cursor is not in the transcript, they start at the last
---part.
function M.parts_above(chat)
  local document = chat.conversation:document()
  local row = document and api.nvim_get_current_buf() == document.buf and vim.fn.line(".") - 1 or math.huge
  return vim.iter(vim.list_slice(document and document.parts or {})):rev():filter(function(part)
    return Part.head_row(part) <= row
  end)
end

---@param chat vantage.Chat
---@param direction 1|-1
function M.jump(chat, direction)
  local document = chat.conversation:document()
  local cursor = vim.fn.line(".")
  local lines = {}
  for _, part in ipairs(document and document.parts or {}) do
    local line = Part.head_row(part) + 1
    if part.rule and (line - cursor) * direction > 0 then
      table.insert(lines, direction == 1 and #lines + 1 or 1, line)
    end
  end
  -- After the last message, the cursor goes to the last line, where the view follows new text.
  local target = lines[vim.v.count1] or direction == 1 and vim.fn.line("$") or 1
  vim.cmd.normal({ "m'", bang = true })
  api.nvim_win_set_cursor(0, { target, 0 })
end

---@param root string
---@return string? path The first file that is named at or after the cursor on its line.
---@return string? rest The rest of the line after the file's name.
local function named_file(root)
  local line = api.nvim_get_current_line()
  local column = vim.fn.col(".")
  for name, stop in line:gmatch("([^%s`'\"()<>,;:@#*]+)()") do
    local rest = line:sub(stop)
    if stop + #rest:match("^[:%d-]*") > column then
      for _, spelling in ipairs({ name, (name:gsub("^%[", ""):gsub("[.!?%]]+$", "")) }) do
        local path =
          vim.fs.normalize(spelling:find("^[/~]") and spelling or root .. "/" .. spelling, { expand_env = false })
        if vim.fn.filereadable(path) == 1 then
          return path, rest
        end
      end
    end
  end
end

---@param chat vantage.Chat
function M.open_file(chat)
  local path, rest = named_file(chat:root())
  if not (path and rest) then
    return notify.info("No file is named here.")
  end
  local line = tonumber(rest:match("^:(%d+)") or rest:match("^#L(%d+)") or rest:match("^`? lines? (%d+)"))
  local buf = vim.fn.bufadd(path)
  local win = scope.file_window()
  if require("vantage.ui.window").is_float(0) then
    chat:panel():hide()
  end
  if win then
    api.nvim_set_current_win(win)
  else
    -- A split of the chat's window would inherit its options, so an ordinary window is preferred.
    local plain = vim.iter(api.nvim_tabpage_list_wins(0)):find(function(candidate)
      local shown = api.nvim_win_get_buf(candidate)
      return vim.bo[shown].buftype == "" and not require("vantage.ui.window").is_float(candidate)
    end)
    api.nvim_set_current_win(plain or api.nvim_open_win(buf, false, { win = -1, split = "left" }))
  end
  vim.bo[buf].buflisted = true
  vim.cmd.normal({ "m'", bang = true })
  vim.cmd.buffer({ count = buf })
  if line then
    vim.fn.cursor(math.max(1, math.min(line, vim.fn.line("$"))), tonumber(rest:match("^:%d+:(%d+)")) or 1)
    vim.cmd.normal({ "zv", bang = true })
  end
end

return M
