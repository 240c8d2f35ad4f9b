-- `:VantageSessionOutput`: shows a live transcript of the workspace's shared session.
local Transcript = require("vantage.ui.stream.transcript")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local float = require("vantage.ui.float")
local keys = require("vantage.ui.keys")
local notify = require("vantage.ui.notify")
local parts = require("vantage.ui.stream.parts")
local scope = require("vantage.editor.scope")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local view ---@type { win: integer, place: vantage.Place, raw: boolean, bindings: vantage.Binding[], stop: fun()? }?

---Returns what the model was sent but the transcript does not show.
---@param entry vantage.Entry
---@return string[]
local function details(entry)
  local texts = { entry.kind == "tool" and entry.text or nil }
  local blocks = entry.content or {} ---@type table[]
  for _, block in ipairs(blocks) do
    local call = block.type == "tool_call" and block.name .. " " .. vim.json.encode(block.arguments)
    texts[#texts + 1] = call or block.type == "context" and block.text or nil
  end
  return texts[1] and vim.split(table.concat(texts, "\n"), "\n", { plain = true }) or {}
end

local function label()
  if view then
    api.nvim_win_set_height(view.win, float.max_height())
    float.label(view.win, "Session output", view.bindings)
  end
end

---@return vantage.Transcript transcript A new, empty transcript that replaces the float's contents.
local function blank()
  local shown = assert(view, "the float is closed")
  local buf = window.scratch("wipe")
  local keymaps = config.ui.session_output.keymaps
  local function toggle()
    shown.raw = not shown.raw
    M.reload()
  end
  shown.bindings = {
    { keys = keymaps.toggle_raw, label = "raw", checked = shown.raw, action = toggle },
    { keys = keymaps.close, label = "close", action = M.close },
  }
  keys.bind(buf, shown.bindings)
  require("vantage.editor.jump").bind_goto_file(buf, M.close)
  local transcript = Transcript.new(buf, {})
  api.nvim_win_set_buf(shown.win, buf)
  window.set_prose_options(shown.win, { wrap = config.ui.output.wrap })
  transcript.document:add_window(shown.win)
  transcript:set_temporary("empty", parts.notice("info", "No review command has run yet."))
  label()
  vim.bo[buf].filetype = "vantage_output"
  return transcript
end

function M.reload()
  local shown = view ---@type table?
  local transcript ---@type vantage.Transcript
  if not shown then
    return
  elseif shown.stop then
    shown.stop()
  end
  shown.stop = client.open({
    waits_for_restart = true,
    request = function()
      return { method = "POST", path = "/v1/buddy/output", query = shown.place, body = { setup = config.setup } }
    end,
    -- Each connection sends the whole output again, so the transcript starts empty.
    on_response = function(problem)
      if problem then
        M.close()
        notify.error(problem.detail)
      else
        transcript = blank()
      end
    end,
    on_event = function(event)
      transcript:set_temporary("empty")
      transcript:apply(event)
      local lines = shown.raw and event.type == "entry.added" and details(event.entry) or {}
      if lines[1] then
        transcript.document:splice(#transcript.document.parts + 1, 0, { { lines = lines, group = "VantageMuted" } })
      end
    end,
  })
end

function M.close()
  if view then
    api.nvim_win_close(view.win, true)
  end
end

function M.open()
  M.close()
  local place = scope.place()
  local shown = { win = float.open(window.scratch("wipe"), math.huge, label), place = place, raw = false }
  view = shown
  api.nvim_create_autocmd("WinClosed", {
    pattern = tostring(shown.win),
    once = true,
    callback = function()
      shown.stop()
      view = nil
    end,
  })
  blank()
  M.reload()
end

return M
