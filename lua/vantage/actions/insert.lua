-- The options of the mode `insert` that act in the editor.
local api = vim.api
local M = {}

local calls = require("vantage.daemon.calls")

local revisers = {} ---@type table<integer, (fun(lines: string[]): string[])?>
local last_id = 0

---The daemon calls this after the model has answered and before it makes the edit.
---@param params { id: integer, lines: string[] }
function calls.handlers.post_process(params, reply)
  reply(assert(revisers[params.id], "its action has ended")(params.lines))
end

---Whether the user still waits where they asked: on the same line, which the new text may have split or pushed down.
---@param ctx vantage.ActionContext
---@param inserted [integer, integer][]
---@return boolean
local function is_waiting(ctx, inserted)
  if api.nvim_get_current_win() ~= ctx.win or api.nvim_get_current_buf() ~= ctx.buf then
    return false
  end
  local moved = vim.fn.line(".") - ctx.cursor[1]
  return api.nvim_get_mode().mode == "n" and moved >= 0 and moved <= inserted[2][1] - inserted[1][1] + 1
end

---@param run vantage.ActionRun Its `data` is told how to reach `post_process`.
---@return vantage.InlineLook
function M.look(run)
  local ctx, insert, revise = run.ctx, run.data.insert or {}, (run.action.insert or {}).post_process
  last_id = last_id + 1
  local id = last_id
  if revise then
    insert.post_process = id
    revisers[id] = function(lines)
      return revise({ lines = lines, buf = ctx.buf })
    end
  end
  local above = insert.placement == "above" or insert.placement == "doc"
  return {
    line = insert.line or ctx.pos[above and 1 or 2],
    side = above and "above" or insert.placement == "below" and "below" or nil,
    message = insert.message,
    on_close = function()
      revisers[id] = nil
    end,
    on_result = function(result)
      local inserted = result.inserted
      if insert.cursor and inserted and is_waiting(ctx, inserted) then
        local line, column = unpack(inserted[insert.cursor == "start" and 1 or 2])
        vim.fn.cursor(line, insert.cursor == "start" and column + 1 or math.max(column, 1))
      end
    end,
  }
end

return M
