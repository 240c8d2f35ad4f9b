-- Draws the window bars above the transcript and the input.
local Attachments = require("vantage.chat.attachments")
local Stats = require("vantage.chat.stats")
local chunks = require("vantage.ui.chunks")
local config = require("vantage.config")
local keys = require("vantage.ui.keys")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local TITLE_MIN_CELLS = 10
local NEARLY_FULL = 0.9

---@param win integer
---@param status vantage.ChatStatus
function M.transcript(win, status)
  local chat = config.ui.chat
  local width = api.nvim_win_get_width(win)
  local figures = chat.show_stats and not chat.render_stats and Stats.figures(status.stats) or {}
  local tail = table.concat(figures, " · ")
  local room = math.max(width - api.nvim_strwidth(tail) - TITLE_MIN_CELLS, 1)
  local model = status.model or ""
  model = chunks.line(api.nvim_strwidth(model) > room and model:match("[^/]*$") or model, room)
  local facts = model .. (model ~= "" and tail ~= "" and " · " or "") .. tail
  local title = chunks.line(status.title ~= "" and status.title or "New chat", width - api.nvim_strwidth(facts) - 4)
  local is_full = status.stats.bar and status.stats.bar.percent >= NEARLY_FULL
  local left = { { " " .. title, "VantageTitle" } }
  local right = { { facts .. " ", is_full and "VantageWarning" or "VantageMuted" } }
  window.set(win, { winbar = chunks.bar(left) .. "%=" .. chunks.bar(right) })
  if chat.show_stats and chat.render_stats then
    local drawn, err = pcall(chat.render_stats, win, status.stats)
    if not drawn then
      vim.notify_once("Vantage: `render_stats` failed: " .. tostring(err), vim.log.levels.WARN)
    end
  end
end

---@param attached vantage.Attachment[]
---@param cells integer
---@return string
local function summary(attached, cells)
  local size = Attachments.size(attached)
  local names = ""
  local tail = size and " · " .. size or ""
  for _, attachment in ipairs(attached) do
    names = names .. " · " .. chunks.line(attachment.label, 40)
  end
  return (api.nvim_strwidth(names .. tail) <= cells and names or (" · %d attached"):format(#attached)) .. tail
end

---@param status vantage.ChatStatus
---@param bindings table<string, vantage.Binding>
---@return vantage.Binding[] hints The keys to show above the input while no approval waits.
function M.hints(status, bindings)
  if status.busy then
    return { bindings.cancel, bindings.steer, vim.tbl_extend("force", bindings.submit, { label = "queue" }) }
  elseif #status.attached > 0 then
    return { bindings.drop, bindings.submit, bindings.help }
  end
  return { bindings.submit, bindings.menu, bindings.help, bindings.new, bindings.close }
end

---@param status vantage.ChatStatus
---@return vantage.Chunk
local function state(status)
  if status.waiting then
    return { " ? Waiting for you", "VantageWarning" }
  end
  return status.busy and { " ● Working", "VantageBusy" } or { " Prompt", "VantageUser" }
end

---@param win integer
---@param status vantage.ChatStatus
---@param hinted vantage.Binding[]
function M.input(win, status, hinted)
  local width = api.nvim_win_get_width(win)
  local left = { state(status) }
  left[#left + 1] = status.plan and { " [plan]", "VantageBusy" } or nil
  left[#left + 1] = status.approval ~= "ask" and { " [" .. status.approval .. "]", "VantageWarning" } or nil
  if #status.attached > 0 then
    left[#left + 1] = { summary(status.attached, width - api.nvim_strwidth(chunks.text(left))), "VantageMuted" }
  end
  local hints = keys.hints(hinted, width - api.nvim_strwidth(chunks.text(left)) - 1)
  window.set(win, { winbar = chunks.bar(left) .. "%=" .. chunks.bar(hints) })
end

---Draws the bar above an input that holds a `!command`.
---@param win integer
---@param bindings table<string, vantage.Binding>
function M.command(win, bindings)
  local left = { { " ! Runs as a command, outside the sandbox", "VantageWarning" } }
  local run = vim.tbl_extend("force", bindings.submit, { label = "run" })
  local hints = keys.hints({ run }, api.nvim_win_get_width(win) - #chunks.text(left) - 1)
  window.set(win, { winbar = chunks.bar(left) .. "%=" .. chunks.bar(hints) })
end

return M
