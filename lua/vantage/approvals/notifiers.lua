-- The notices that say that an approval waits. No notice takes the focus or a key.
local chunks = require("vantage.ui.chunks")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

---@class vantage.Notifier
---@field show fun(conversation: string, message: string, total: integer, risk: vantage.Risk) Runs again for each
---update.
---@field clear fun()

M.GROUPS = { safe = "VantageApproveSafe", info = "VantageApprove", warn = "VantageApproveWarn" }

for group, target in pairs({
  VantageApproveSafe = "DiagnosticOk",
  VantageApprove = "DiagnosticInfo",
  VantageApproveWarn = "DiagnosticWarn",
}) do
  api.nvim_set_hl(0, group, { link = target, default = true })
end

---@param cells integer
---@param conversation string
---@param message string
---@param total integer
---@param risk vantage.Risk
---@return vantage.Chunk[]
local function notice(cells, conversation, message, total, risk)
  local hint = (total > 1 and (" +%d more"):format(total - 1) or "") .. "  :VantageAnswer "
  local origin = cells >= 60 and (" [%s]"):format(chunks.line(conversation, 20)) or ""
  local room = math.max(cells - api.nvim_strwidth(origin .. hint) - 3, 8)
  local call = (risk == "warn" and " ! " or " ? ") .. chunks.line(message, room)
  return { { call, M.GROUPS[risk] }, { origin, "VantageMuted" }, { hint, "VantageKey" } }
end

---Makes a notifier that is redrawn after each of `events`, which may have hidden it.
---@param events vim.api.keyset.events[]
---@param draw fun(conversation: string, message: string, total: integer, risk: vantage.Risk)
---@param erase fun()
---@return vantage.Notifier
local function persistent(events, draw, erase)
  local autocmd ---@type integer?
  local function clear()
    if autocmd then
      api.nvim_del_autocmd(autocmd)
      autocmd = nil
      erase()
    end
  end
  ---@param ... any
  local function show(...)
    local arguments = { ... }
    clear()
    draw(...)
    local own ---@type integer
    own = api.nvim_create_autocmd(events, {
      callback = vim.schedule_wrap(function()
        if autocmd == own then
          show(unpack(arguments))
        end
      end),
    })
    autocmd = own
  end
  return { show = show, clear = clear }
end

---Shows the notice as one line in the top right corner.
---@return vantage.Notifier
function M.floating()
  local win ---@type integer
  return persistent({ "TabEnter", "VimResized", "WinClosed" }, function(...)
    local text = notice(vim.o.columns, ...)
    local width = math.min(api.nvim_strwidth(chunks.text(text)), vim.o.columns)
    local buf = window.scratch("wipe")
    local namespace = api.nvim_create_namespace("vantage.approvals")
    api.nvim_buf_set_extmark(buf, namespace, 0, 0, { virt_text = text, virt_text_pos = "overlay", hl_mode = "combine" })
    win = api.nvim_open_win(buf, false, {
      relative = "editor",
      row = 0,
      col = vim.o.columns - width,
      width = width,
      height = 1,
      style = "minimal",
      border = "none",
      focusable = false,
      noautocmd = true,
      zindex = 45,
    })
  end, function()
    if api.nvim_win_is_valid(win) then
      api.nvim_win_close(win, true)
    end
  end)
end

---Shows the notice in the 'winbar' of the current window.
---@return vantage.Notifier
function M.winbar()
  local win, before, own ---@type integer, string, string
  return persistent({ "WinEnter", "BufWinEnter", "VimResized" }, function(...)
    win = vim.iter({ api.nvim_get_current_win(), unpack(api.nvim_tabpage_list_wins(0)) }):find(function(candidate)
      return not window.is_float(candidate) and api.nvim_win_get_height(candidate) > 1
    end) or api.nvim_get_current_win()
    before = api.nvim_get_option_value("winbar", { win = win, scope = "local" })
    own = chunks.bar(notice(api.nvim_win_get_width(win), ...))
    window.set(win, { winbar = own })
  end, function()
    -- A new split copies the 'winbar', so every window is checked.
    for _, other in ipairs(api.nvim_list_wins()) do
      if vim.wo[other].winbar == own then
        window.set(other, { winbar = before })
      end
    end
  end)
end

return M
