-- The commands that start a thread, on the user's lines or on the whole workspace.
local actions = require("vantage.threads.actions")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")
local signs = require("vantage.threads.signs")
local threads = require("vantage.threads.client")

local M = {}

---@class (partial) vantage.CommandOpts
---@field workspace? boolean For a new thread: the thread is about the whole workspace.

---What a new thread is about. It is captured at once, since the buffer may change while the user writes the text.
---@class vantage.ThreadSubject
---@field place vantage.Place
---@field label string
---@field fields table The fields of `POST /v1/threads` that name the lines.

---@param opts vantage.CommandOpts
---@return vantage.ThreadSubject
function M.subject(opts)
  local is_about_lines = not (opts.bang or opts.workspace)
  local code, label = scope.take_code(opts)
  local path = is_about_lines and (signs.file(0) or vim.b.vantage_buffer and scope.file_window() and code.path)
  if not path then
    return { place = scope.place(), label = "workspace", fields = {} }
  end
  local fields = { path = path, range = code.range, source = code.text, version = code.version }
  return { place = threads.place_of(path), label = label, fields = fields }
end

---@param kind string
---@param subject vantage.ThreadSubject
---@param given string
---@param on_created fun(thread: vantage.Thread)
local function start(kind, subject, given, on_created)
  local title = ("%s · %s"):format(kind:gsub("^%l", string.upper), subject.label)
  actions.with_text(kind, title, given, function(text)
    threads.create(
      subject.place,
      vim.tbl_extend("error", subject.fields, { kind = kind, text = text }),
      function(thread)
        if thread then
          on_created(thread)
        end
      end
    )
  end)
end

---@param subject vantage.ThreadSubject
---@param given string
function M.ask_about(subject, given)
  start("question", subject, given, function(thread)
    require("vantage.threads.window").show(thread.id, subject.place)
  end)
end

---@param opts vantage.Args
function M.ask(opts)
  M.ask_about(M.subject(opts), opts.args)
end

---@param opts vantage.Args
function M.request(opts)
  start("request", M.subject(opts), opts.args, actions.announce_pending)
end

---@param place vantage.Place
---@param thread vantage.Thread
local function send_alone(place, thread)
  require("vantage.threads.round").send(vim.tbl_extend("error", place, { threads = thread.id }))
end

---@param opts vantage.Args
function M.request_now(opts)
  local subject = M.subject(opts)
  start("request", subject, opts.args, function(thread)
    send_alone(subject.place, thread)
  end)
end

---Sends a text as a request about the workspace, in a round of its own.
---@param text string
---@param done fun(is_stored: boolean)
function M.send_text(text, done)
  local place = scope.place()
  threads.create(place, { kind = "request", text = text }, function(thread)
    done(thread ~= nil)
    if thread then
      send_alone(place, thread)
    end
  end)
end

---Starts the user's own comment for a pull request.
---@param opts vantage.Args
function M.comment(opts)
  start("comment", M.subject(vim.tbl_extend("force", opts, { bang = false })), opts.args, function(thread)
    notify.info(("Stored comment #%s."):format(thread.id))
  end)
end

return M
