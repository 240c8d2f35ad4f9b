-- The float that collects a prompt.
local config = require("vantage.config")
local float = require("vantage.ui.float")
local history = require("vantage.prompts.history")
local input = require("vantage.prompts.input")
local keys = require("vantage.ui.keys")
local recall = require("vantage.prompts.recall")
local scope = require("vantage.editor.scope")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local MAX_WIDTH = 90
local MIN_HEIGHT = 3

---@class vantage.PromptOpts
---@field on_submit fun(text: string, runtime: vantage.Runtime?) The runtime is nil unless it was given or shown.
---@field title? string
---@field text? string The initial text.
---@field runtime? vantage.Runtime
---@field show_runtime_toggle? boolean
---@field kind? string The kind under which the history records the prompt.
---@field params? vantage.Params The workspace and file that the prompt is about. By default, the user's current ones.

---@param opts vantage.PromptOpts
---@param typing? boolean Whether to start in Insert mode. True by default.
function M.open(opts, typing)
  vim.validate("on_submit", opts.on_submit, "function")
  local keymaps = config.ui.prompt.keymaps
  local runtime = opts.runtime or opts.show_runtime_toggle and "agent" or nil
  local origin = api.nvim_get_current_win()
  local buf = input.create("wipe")
  local hinted = {} ---@type vantage.Binding[]
  local root = opts.params and opts.params.workspaceRoot
  local submitted = false
  local place = root and { workspace = root, cwd = root } or scope.place()
  local path = (opts.params or {}).filePath or (scope.focus() or {}).path
  vim.b[buf].vantage_params, vim.b[buf].vantage_place = opts.params, place
  input.write(buf, opts.text or "")

  ---@param text string?
  ---@param draft boolean
  local function record(text, draft)
    history.record({ kind = opts.kind or "prompt", text = text or "", place = place, path = path, draft = draft })
  end

  -- The text is recorded in the history however the float closes.
  api.nvim_create_autocmd("BufUnload", {
    buffer = buf,
    callback = function()
      record(recall.reset(buf), true)
      record(input.read(buf), not submitted)
    end,
  })

  local function draw()
    local win = window.showing(buf)
    if win and window.is_float(win) then
      float.label(win, opts.title or "Vantage", hinted)
      window.fit(win, MIN_HEIGHT, float.max_height())
    end
  end

  local function close()
    api.nvim_buf_delete(buf, { force = true })
    if api.nvim_win_is_valid(origin) then
      api.nvim_set_current_win(origin)
    end
  end

  local function submit()
    local text = input.read(buf)
    if text == "" then
      return
    end
    input.in_normal_mode(function()
      submitted = true
      close()
      opts.on_submit(text, runtime)
    end)
  end

  if opts.show_runtime_toggle then
    hinted[1] = {
      keys = keymaps.toggle_runtime,
      label = "agent",
      modes = { "n", "i" },
      checked = runtime == "agent",
      action = function()
        runtime = runtime == "agent" and "completion" or "agent"
        hinted[1].checked = runtime == "agent"
        draw()
      end,
    }
  end
  table.insert(hinted, { keys = keymaps.submit, label = "submit", modes = { "n", "i" }, action = submit })
  keys.bind(buf, hinted)
  keys.bind(buf, {
    { keys = keymaps.cancel, label = "cancel", action = close },
    { keys = keymaps.close, label = "close", action = close },
  })

  recall.attach(buf, keymaps)

  local win = float.open(buf, MAX_WIDTH, draw)
  window.set_prose_options(win, { conceallevel = 0 })
  api.nvim_win_set_cursor(win, { api.nvim_buf_line_count(buf), 0 })
  input.on_change(buf, draw)
  draw()
  input.set_filetype(buf)
  if typing ~= false then
    vim.cmd.startinsert({ bang = true })
  end
end

return M
