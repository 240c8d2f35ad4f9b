-- Applies the options of the mode `insert` that only the editor can apply.
local api = vim.api
local M = {}

local calls = require("vantage.daemon.calls")

local SIDES = { above = "above", doc = "above", below = "below" }

local post_processors = {} ---@type table<integer, (fun(lines: string[]): string[])?>
local last_id = 0

---The daemon calls this after the model has answered and before it makes the edit.
---@param params { id: integer, lines: string[] }
function calls.handlers.post_process(params, reply)
  reply(assert(post_processors[params.id], "its action has ended")(params.lines))
end

---Whether the cursor is still on the line where the user asked. The new text may have split or moved that line.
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

---@param run vantage.ActionRun If the action has a `post_process`, its id is written into `run.data`.
---@return vantage.InlineDisplay
function M.display(run)
  local ctx, insert, post_process = run.ctx, run.data.insert or {}, (run.action.insert or {}).post_process
  last_id = last_id + 1
  local id = last_id
  if post_process then
    insert.post_process = id
    post_processors[id] = function(lines)
      return post_process({ lines = lines, buf = ctx.buf })
    end
  end
  local side = SIDES[insert.placement]
  return {
    line = insert.line or ctx.pos[side == "above" and 1 or 2],
    side = side,
    message = insert.message,
    on_close = function()
      post_processors[id] = nil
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
