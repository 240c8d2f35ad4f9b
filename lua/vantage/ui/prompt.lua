-- The float that collects a prompt.
local config = require("vantage.config")
local float = require("vantage.ui.float")
local input = require("vantage.ui.input")
local keys = require("vantage.ui.keys")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local MAX_WIDTH, MIN_HEIGHT = 90, 3

---@class vantage.PromptOpts
---@field on_submit fun(text: string, runtime: vantage.Runtime?) The runtime is nil unless it was given or shown.
---@field title? string
---@field text? string What the float starts with.
---@field runtime? vantage.Runtime
---@field show_runtime_toggle? boolean
---@field params? vantage.Params Kept in `b:vantage_params`, for completion sources.

---@param opts vantage.PromptOpts
---@param typing? boolean Whether to start in Insert mode, as it does by default.
function M.open(opts, typing)
  vim.validate("on_submit", opts.on_submit, "function")
  local keymaps = config.ui.prompt.keymaps
  local runtime = opts.runtime or opts.show_runtime_toggle and "agent" or nil
  local origin, buf = api.nvim_get_current_win(), input.create("wipe")
  local hinted = {} ---@type vantage.Binding[]
  vim.b[buf].vantage_params = opts.params
  input.write(buf, opts.text or "")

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
    local finish = function()
      close()
      opts.on_submit(text, runtime)
    end
    if api.nvim_get_mode().mode:match("^[iR]") then
      -- Leaving Insert mode moves the cursor, which must happen in this window and not in the user's.
      api.nvim_create_autocmd("InsertLeave", { buffer = buf, once = true, nested = true, callback = finish })
      vim.cmd.stopinsert()
    else
      finish()
    end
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

  local win = float.open(buf, MAX_WIDTH, draw)
  window.dress(win, { conceallevel = 0 })
  api.nvim_win_set_cursor(win, { api.nvim_buf_line_count(buf), 0 })
  input.on_change(buf, draw)
  draw()
  input.announce(buf)
  if typing ~= false then
    vim.cmd.startinsert({ bang = true })
  end
end

return M
