-- What the tests look at inside a Neovim. They reach it as `T`.
local api = vim.api
local T = { notices = {} }

T.stock_notify = vim.notify
---@diagnostic disable-next-line: duplicate-set-field
vim.notify = function(message)
  table.insert(T.notices, message)
end

function T.buf(filetype)
  return vim.iter(api.nvim_list_bufs()):find(function(buf)
    return vim.bo[buf].filetype == filetype and api.nvim_buf_is_loaded(buf)
  end)
end

function T.text(buf)
  return buf and table.concat(api.nvim_buf_get_lines(buf, 0, -1, false), "\n") or ""
end

function T.screen()
  vim.cmd.redraw()
  local rows = {}
  for row = 1, vim.o.lines do
    local cells = {}
    for column = 1, vim.o.columns do
      cells[column] = vim.fn.screenstring(row, column)
    end
    rows[row] = table.concat(cells):gsub(" +$", "")
  end
  return table.concat(rows, "\n")
end

-- Whether two words of one row of the screen look different.
function T.differ(one, other)
  for row, line in ipairs(vim.split(T.screen(), "\n")) do
    local function look(word)
      local at = line:find(word, 1, true)
      return at and vim.fn.screenattr(row, vim.fn.strwidth(line:sub(1, at - 1)) + 1)
    end
    if look(one) and look(other) then
      return look(one) ~= look(other)
    end
  end
  return false
end

function T.highlights()
  local marks = vim.tbl_map(function(mark)
    return ("%d:%d-%s %s"):format(mark[2], mark[3], mark[4].end_col, mark[4].hl_group)
  end, api.nvim_buf_get_extmarks(T.buf("vantage"), -1, 0, -1, { details = true }))
  table.sort(marks)
  return table.concat(marks, ", ")
end

-- Makes `vim.ui.select` choose the first item whose label holds `text`.
function T.choose(text)
  ---@diagnostic disable-next-line: duplicate-set-field
  vim.ui.select = function(items, opts, on_choice)
    T.offered = vim.tbl_map(opts.format_item, items)
    on_choice(vim.iter(items):find(function(item)
      return opts.format_item(item):find(text, 1, true)
    end))
  end
end

function T.count_processes()
  local system = vim.system
  T.processes = 0
  ---@diagnostic disable-next-line: duplicate-set-field
  vim.system = function(...)
    T.processes = T.processes + 1
    return system(...)
  end
end

-- Loses whatever the daemon sends on the present connection.
function T.go_deaf()
  local Socket = require("vantage.daemon.socket")
  local receive = rawget(Socket, "receive")
  rawset(Socket, "receive", function(socket, fault, chunk)
    if not chunk then
      rawset(Socket, "receive", receive)
      receive(socket, fault)
    end
  end)
end

return T
