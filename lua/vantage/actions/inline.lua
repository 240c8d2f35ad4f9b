-- Runs actions in the modes `insert` and `diff`, and implements `:Vantage!`.
local config = require("vantage.config")
local inline = require("vantage.changes.inline")
local scope = require("vantage.editor.scope")
local target = require("vantage.actions.target")

local M = {}

---@param ctx vantage.ActionContext
---@param command "insert"|"rewrite"
---@param opts vantage.CommandOpts
---@return vantage.CommandRequest?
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
---@param start_in_chat fun(run: vantage.ActionRun)
local function route(opts, start_in_chat)
  local ctx = target.here(opts)
  local prompt = vim.trim(opts.args or "")
  local command = ctx.mode == "n" and "insert" or "rewrite"
  require("vantage.actions.dispatch").route({
    prompt = prompt,
    ctx = ctx,
    mode = ctx.mode == "n" and "insert" or "diff",
    start_in_chat = start_in_chat,
    send_plain = function()
      inline.write(capture(ctx, command, vim.tbl_extend("force", opts, target.opts(ctx, prompt))), {})
    end,
  })
end

---`:Vantage!`. Inserts at the cursor, or rewrites the range or the selection.
---@param opts vantage.CommandOpts
---@param start_in_chat fun(run: vantage.ActionRun) Starts an action whose mode is `chat`.
function M.run(opts, start_in_chat)
  if (opts.args or ""):find("^%s*/") or config.actions then
    return route(opts, start_in_chat)
  end
  local request = inline.capture(scope.lines(opts) == "cursor" and "insert" or "rewrite", opts)
  local code = request and request.code
  if request and code and code.cursor then
    code.cursor = inline.insertion_column(request.buf, code.range.start, code.cursor)
  end
  inline.write(request, {})
end

---Uses the current folder as the workspace of a commit message. Git starts its editor in the work tree, but stores the
---message of a linked work tree in the main repository.
---@param request vantage.CommandRequest
local function place_in_work_tree(request)
  if vim.bo[request.buf].filetype == "gitcommit" and vim.env.GIT_INDEX_FILE then
    request.place.workspace = request.place.cwd
  end
end

---@param run vantage.ActionRun
function M.start(run)
  local ctx = run.ctx
  local action = run.action
  local request = capture(ctx, action.mode == "insert" and "insert" or "rewrite", target.opts(ctx, run.prompt))
  if not request then
    return run.return_unsent and run.return_unsent()
  end
  place_in_work_tree(request)
  request.args.action = action.is_from_setup and run.data or nil
  request.tools = config.lua_tools and require("vantage.daemon.lua_tools").declare()
  local display = action.mode == "insert" and require("vantage.actions.insert").display(run) or { diff = action.diff }
  inline.write(request, display)
end

return M
