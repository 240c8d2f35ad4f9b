-- The modes `insert` and `diff`, and `:Vantage!` where it may mean an action.
local inline = require("vantage.changes.inline")
local target = require("vantage.actions.target")

local M = {}

---@param ctx vantage.ActionContext
---@param command "insert"|"rewrite"
---@param opts vantage.CommandOpts
---@return vantage.ReviewRequest?
local function capture(ctx, command, opts)
  return target.within(ctx, function()
    local request = inline.capture(command, opts)
    if request and command == "insert" and ctx.mode == "n" then
      request.code.cursor = inline.insertion_column(ctx.buf, ctx.pos[1], ctx.cursor[2])
    end
    return request
  end)
end

---@param opts vantage.CommandOpts
function M.route(opts)
  local ctx, prompt = target.here(opts), vim.trim(opts.args or "")
  local command = ctx.mode == "n" and "insert" or "rewrite"
  require("vantage.actions.dispatch").route({
    prompt = prompt,
    ctx = ctx,
    mode = ctx.mode == "n" and "insert" or "diff",
    plain = function()
      inline.write(capture(ctx, command, vim.tbl_extend("force", opts, target.opts(ctx, prompt))), {})
    end,
  })
end

---Git runs its editor in the work tree, but keeps the message of a linked one in the main repository.
---@param request vantage.ReviewRequest
local function place_in_work_tree(request)
  if vim.bo[request.buf].filetype == "gitcommit" and vim.env.GIT_INDEX_FILE then
    request.place.workspace = request.place.cwd
  end
end

---@param run vantage.ActionRun
function M.start(run)
  local ctx, action = run.ctx, run.action
  local request = capture(ctx, action.mode == "insert" and "insert" or "rewrite", target.opts(ctx, run.prompt))
  if not request then
    return run.give_back and run.give_back()
  end
  place_in_work_tree(request)
  request.args.action = action.is_own and run.data or nil
  request.tools = require("vantage.config").lua_tools and require("vantage.tools.own").declare()
  local look = action.mode == "insert" and require("vantage.actions.insert").look(run) or { diff = action.diff }
  inline.write(request, look)
end

return M
