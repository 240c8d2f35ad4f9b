-- What the user can do with one thread. The commands, the thread window and the sidebar all use these functions.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local threads = require("vantage.threads.client")

local M = {}

---Calls `use` with the given text, or else with a text that the user writes in a float. The history records the text.
---@param kind string The kind of the prompt in the history.
---@param title string
---@param given string?
---@param use fun(text: string)
function M.with_text(kind, title, given, use)
  if given and given ~= "" then
    require("vantage.prompts.history").record({
      kind = kind,
      text = given,
      place = require("vantage.editor.scope").place(),
    })
    return use(given)
  end
  require("vantage.prompts.float").open({ kind = kind, title = title, on_submit = use })
end

---@param thread vantage.Thread
---@return boolean
local function is_closed(thread)
  return thread.group == "closed"
end

---@param thread vantage.Thread
function M.announce_pending(thread)
  notify.info(("Request #%s is pending. :VantageSendRound sends it."):format(thread.id))
end

---@param thread vantage.Thread
---@param given? string
---@param answer? boolean Has a model answer now, even in a request or a comment.
function M.reply(thread, given, answer)
  M.with_text("reply", "Reply · " .. thread.title, given, function(text)
    threads.act(thread, "reply", threads.with_run_options({ text = text, answer = answer or nil }), function(changed)
      if changed.status == "pending" then
        return M.announce_pending(changed)
      end
      require("vantage.threads.window").show(changed.id, { workspace = changed.root, cwd = changed.root })
    end)
  end)
end

---@param thread vantage.Thread
function M.request(thread)
  threads.act(thread, "request", nil, M.announce_pending)
end

---Resolves the thread, or reopens it if it is closed.
---@param thread vantage.Thread
function M.resolve(thread)
  threads.act(thread, is_closed(thread) and "reopen" or "resolve", nil, function(changed)
    notify.info(("%s #%s."):format(is_closed(changed) and "Resolved" or "Reopened", changed.id))
  end)
end

---@param thread vantage.Thread
function M.dismiss(thread)
  threads.act(thread, "dismiss", nil, function(changed)
    notify.info(("Dismissed #%s."):format(changed.id))
  end)
end

---@param thread vantage.Thread
function M.cancel(thread)
  threads.act(thread, "cancel")
end

---@param thread vantage.Thread
---@param hunk? vantage.ThreadHunk Goes to this hunk instead.
function M.go_to_code(thread, hunk)
  local jump = require("vantage.editor.jump")
  if hunk and hunk.path then
    return jump.open({ path = jump.absolute(thread.root, hunk.path), line = hunk.line, text = hunk.added[1] })
  elseif not thread.path then
    return notify.info("This thread is about the whole workspace.")
  end
  jump.open({ path = jump.absolute(thread.root, thread.path), line = thread.line })
end

---@param session string?
function M.open_conversation(session)
  if not session then
    return notify.info("No model has worked on this thread yet.")
  end
  client.request({ method = "GET", path = "/v1/sessions/" .. session }, function(problem, found)
    if problem then
      return notify.error(problem.detail)
    end
    require("vantage.chat").resume(found):focus()
  end)
end

---Applies a finding's fix as a pending hunk. Only the thread window calls this, since that window shows the fix.
---@param thread vantage.Thread
function M.fix(thread)
  if not (thread.finding and thread.finding.fix) then
    return notify.info("This thread has no suggested fix. Turn it into a request to have one made.")
  end
  local path = ("/v1/review/findings/%s/fix"):format(thread.finding.id)
  local request = { method = "POST", path = path, query = { workspace = thread.root }, body = { setup = config.setup } }
  client.request_once(request, function(problem, file)
    if problem then
      return notify.error(problem.detail)
    end
    require("vantage.changes.pending").show(file)
    notify.info(("The fix is a pending hunk in %s."):format(chunks.line(thread.path or "")))
  end)
end

---Returns the keys that the thread window and the sidebar share.
---@param current fun(): vantage.Thread?
---@return vantage.Binding[]
function M.bindings(current)
  local keymaps = config.ui.threads.keymaps
  ---@param name string
  ---@param label string
  ---@param action fun(thread: vantage.Thread)
  ---@return vantage.Binding
  local function bind(name, label, action)
    local function act()
      local thread = current()
      if thread then
        action(thread)
      end
    end
    return { keys = keymaps[name], label = label, action = act }
  end
  return {
    bind("reply", "reply", M.reply),
    bind("request", "request", M.request),
    bind("resolve", "resolve", M.resolve),
    bind("dismiss", "dismiss", M.dismiss),
    bind("send", "send", function(thread)
      require("vantage.threads.round").send({ workspace = thread.root, cwd = thread.root })
    end),
    bind("conversation", "chat", function(thread)
      M.open_conversation(thread.session)
    end),
    bind("cancel", "cancel", M.cancel),
  }
end

return M
