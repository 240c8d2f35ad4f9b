-- `:VantageBlame`: shows the prompt that led a model to write the cursor's line.
local actions = require("vantage.threads.actions")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local float = require("vantage.ui.float")
local keys = require("vantage.ui.keys")
local notify = require("vantage.ui.notify")
local render = require("vantage.threads.render")
local start = require("vantage.threads.start")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local MAX_WIDTH = 90

---@param blame { session: string, prompt: string, title: string, created_at: string, model: string?, answer: string? }
---@param subject vantage.ThreadSubject
local function show(blame, subject)
  local rows = { { "Prompt · " .. require("vantage.ui.age")(blame.created_at), "VantageUser" } }
  render.add_text(rows, blame.prompt)
  if blame.answer then
    table.insert(rows, { "" })
    render.add_text(rows, blame.model or "Answer", "VantageAssistant")
    render.add_text(rows, blame.answer)
  end
  local buf = window.scratch("wipe")
  render.write(buf, rows, {})

  local function close()
    api.nvim_buf_delete(buf, { force = true })
  end
  local function ask()
    close()
    start.ask_about(subject, "")
  end
  local function open_conversation()
    close()
    actions.open_conversation(blame.session)
  end
  local keymaps = config.ui.threads.keymaps
  local bindings = {
    { keys = keymaps.reply, label = "ask about the line", action = ask },
    { keys = keymaps.conversation, label = "open the conversation", action = open_conversation },
    { keys = keymaps.close, label = "close", action = close },
  }
  keys.bind(buf, bindings)
  local function layout()
    local win = window.showing(buf)
    if win then
      float.label(win, subject.label .. " · " .. blame.title, bindings)
      window.fit(win, 1, float.max_height())
    end
  end
  window.set_prose_options(float.open(buf, MAX_WIDTH, layout), { conceallevel = 0 })
  layout()
  vim.bo[buf].filetype = "vantage_blame"
  vim.bo[buf].syntax = "markdown"
end

---With text in `args`, asks that question about the line at once.
---@param opts vantage.Args
function M.blame(opts)
  local subject = start.subject(opts)
  if not subject.fields.path or vim.b.vantage_version then
    return notify.error(":VantageBlame needs a line of a file in the working tree.")
  end
  subject.fields.blame = true
  local query = { path = subject.fields.path, line = subject.fields.range.start }
  client.request({ method = "GET", path = "/v1/blame", query = query }, function(problem, blame)
    if problem then
      return (problem.code == "not_found" and notify.info or notify.error)(problem.detail)
    elseif opts.args ~= "" then
      return start.ask_about(subject, opts.args)
    end
    require("vantage.ui.idle").run(function()
      show(blame, subject)
    end)
  end)
end

return M
