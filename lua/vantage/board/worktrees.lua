-- The Ex commands that start conversations in worktrees, and that apply a worktree.
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

local BEST_OF_USAGE = "Use :VantageBestOf {count} [models=a,b] [check command] -- {prompt}"

---Starts a chat in a new worktree.
---@param opts vantage.Args `args` is the first prompt. With `bang`, a second chat opens and the current chat stays.
function M.start(opts)
  local chats = require("vantage.chat")
  local body = vim.tbl_extend("error", scope.place(), {
    worktree = true,
    -- No edit in a worktree reaches the user's files before it is applied.
    approval = "edits",
    model = chats.chosen_model(),
    setup = config.setup,
    env = vim.fn.environ(),
  })
  local function on_created(problem, session)
    if problem then
      return require("vantage.ui.refusal").show("Cannot make a worktree", problem)
    end
    local panel = chats.resume(session, opts.bang)
    if opts.args == "" then
      return panel:focus()
    end
    for _, chat in ipairs(chats.in_use()) do
      if chat.conversation.session == session.id then
        chat:enter(opts.args)
      end
    end
  end
  if opts.args ~= "" then
    -- The prompt can be recalled if no worktree is made.
    require("vantage.prompts.history").record({ kind = "chat", text = opts.args, place = scope.place() })
  end
  notify.info("Making a worktree…")
  client.request_once({ method = "POST", path = "/v1/sessions", body = body }, vim.schedule_wrap(on_created))
end

---Applies the worktree of the current chat.
---@param opts vantage.Args With `bang`, the worktree is removed afterwards. `args` may be `all`.
function M.apply(opts)
  local session = require("vantage.chat").session()
  if opts.args ~= "" and opts.args ~= "all" then
    return notify.error("Use :VantageApply or :VantageApply all.")
  elseif not session then
    return notify.info("The chat has no conversation. Choose one on :VantageBoard.")
  end
  require("vantage.board.actions").apply_session(session, { all = opts.args == "all", remove = opts.bang })
end

---Makes several attempts at one prompt, and shows them on the board.
---@param opts vantage.Args
function M.best_of(opts)
  local count, options, prompt = opts.args:match("^(%d+)(.-)%s%-%-%s+(.+)$")
  if not count or options:find("^%S") then
    return notify.error(BEST_OF_USAGE)
  end
  local models, check = options:match("^%s*models=(%S+)(.*)$")
  local chosen = require("vantage.chat").chosen_model()
  local run = { prompt = prompt, context = { scope.focus() }, setup = config.setup, env = vim.fn.environ() }
  local body = {
    count = tonumber(count),
    models = models and vim.split(models, ",", { trimempty = true }) or { chosen },
    check = vim.trim(check or options),
    run = run,
  }
  client.request_once({ method = "POST", path = "/v1/best-of", query = scope.place(), body = body }, notify.if_problem)
  require("vantage.board").open()
end

return M
