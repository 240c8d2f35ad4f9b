-- The target of an action: the buffer and lines that it works on. The action's callbacks get it as `ctx`.
local buffers = require("vantage.editor.buffers")
local scope = require("vantage.editor.scope")
local unsaved = require("vantage.editor.unsaved")

local api = vim.api
local M = {}

local NAMESPACE = api.nvim_create_namespace("vantage.actions")

---@class vantage.ActionContext
---@field buf integer
---@field win integer
---@field mode "v"|"n" "v" if lines are selected or captured.
---@field pos [integer, integer] The first and last selected line. With no selection, both are the cursor's line.
---@field cursor [integer, integer] As `nvim_win_get_cursor()` gives it.

---@param win integer
---@param buf integer
---@param lines [integer, integer]?
---@return vantage.ActionContext
local function new(win, buf, lines)
  local cursor = api.nvim_win_get_buf(win) == buf and api.nvim_win_get_cursor(win) or { assert(lines)[1], 0 }
  cursor[1] = math.max(1, cursor[1])
  return { buf = buf, win = win, mode = lines and "v" or "n", pos = lines or { cursor[1], cursor[1] }, cursor = cursor }
end

---Returns the range or the selection as a target, and leaves Visual mode. With neither, the target is the cursor. In a
---chat or an answer, it is the cursor of the user's file.
---@param opts vantage.CommandOpts
---@return vantage.ActionContext
function M.here(opts)
  local source, first, last = scope.lines(opts)
  if scope.visual_range() then
    vim.cmd.normal({ vim.keycode("<Esc>"), bang = true })
  end
  local win = source == "cursor" and vim.b.vantage_buffer and scope.file_window() or api.nvim_get_current_win()
  return new(win, api.nvim_win_get_buf(win), source ~= "cursor" and { first, last } or nil)
end

---@param code vantage.Context?
---@return vantage.ActionContext? ctx Nil unless `code` is a range of a buffer that has not changed since.
function M.of_code(code)
  local buf = code and code.range and (code.path and buffers.find(code.path) or api.nvim_get_current_buf())
  if code and buf and code.text == unsaved.contents(buf) then
    local win = api.nvim_get_current_buf() ~= buf and vim.fn.win_findbuf(buf)[1] or api.nvim_get_current_win()
    return new(win, buf, { code.range.start, code.range["end"] })
  end
end

---Keeps `ctx` on the same lines while the buffer is edited.
---@param ctx vantage.ActionContext
---@return fun(): boolean release Updates `ctx` and stops tracking. It returns false if the buffer is gone.
function M.pin(ctx)
  local marks = vim.tbl_map(function(line)
    return api.nvim_buf_set_extmark(ctx.buf, NAMESPACE, line - 1, 0, { strict = false })
  end, { ctx.pos[1], ctx.pos[2], ctx.cursor[1] })
  return function()
    if not api.nvim_buf_is_loaded(ctx.buf) then
      return false
    end
    local lines = vim.tbl_map(function(mark)
      local row = api.nvim_buf_get_extmark_by_id(ctx.buf, NAMESPACE, mark, {})[1] or 0
      api.nvim_buf_del_extmark(ctx.buf, NAMESPACE, mark)
      return math.min(row + 1, api.nvim_buf_line_count(ctx.buf))
    end, marks)
    ctx.pos = { lines[1], lines[2] }
    ctx.cursor = { lines[3], ctx.cursor[2] }
    return true
  end
end

---Runs `work` with the target's buffer as the current buffer, and its window as the current window if possible.
---@generic T
---@param ctx vantage.ActionContext
---@param work fun(): T
---@return T
function M.within(ctx, work)
  local result
  local function keep()
    result = { pcall(work) }
  end
  if api.nvim_win_is_valid(ctx.win) and api.nvim_win_get_buf(ctx.win) == ctx.buf then
    api.nvim_win_call(ctx.win, keep)
  else
    api.nvim_buf_call(ctx.buf, keep)
  end
  if not result[1] then
    error(result[2], 0)
  end
  return result[2]
end

---@param ctx vantage.ActionContext
---@return vantage.Context
---@return string label
function M.code(ctx)
  local code, label = scope.code(ctx.buf, ctx.pos[1], ctx.pos[2])
  code.cursor = ctx.mode == "n" and ctx.cursor[2] or nil
  return code, label
end

---@param ctx vantage.ActionContext
---@param prompt string
---@return vantage.CommandOpts
function M.opts(ctx, prompt)
  return { range = 2, line1 = ctx.pos[1], line2 = ctx.pos[2], args = prompt }
end

return M
