-- A buffer side by side with its text from before the pending hunks, in Neovim's diff mode.
local marks = require("vantage.changes.marks")
local notify = require("vantage.ui.notify")
local pending = require("vantage.changes.pending")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local baselines = {} ---@type table<integer, integer> By the buffer that each is compared with.

---@param baseline integer
---@param buf integer
---@param hunks vantage.Hunk[]
local function fill(baseline, buf, hunks)
  local lines, kept, next_line = api.nvim_buf_get_lines(buf, 0, -1, false), {}, 1
  for _, hunk in ipairs(hunks) do
    vim.list_extend(vim.list_extend(kept, lines, next_line, hunk.line - 1), hunk.old)
    next_line = hunk.line + hunk.count
  end
  vim.bo[baseline].modifiable = true
  api.nvim_buf_set_lines(baseline, 0, -1, false, vim.list_extend(kept, lines, next_line))
  vim.bo[baseline].modifiable = false
end

---@param baseline integer
local function close(baseline)
  if api.nvim_buf_is_valid(baseline) then
    api.nvim_buf_delete(baseline, { force = true })
  end
end

---@param win integer
---@param command string
local function run_in(win, command)
  api.nvim_win_call(win, function()
    vim.cmd(command)
  end)
end

---@param win integer
---@param buf integer
---@param hunks vantage.Hunk[]
local function open(win, buf, hunks)
  local baseline = window.scratch("wipe")
  baselines[buf] = baseline
  vim.bo[baseline].undolevels = -1
  api.nvim_buf_set_name(baseline, ("vantage://before/%d/%s"):format(buf, vim.fs.basename(api.nvim_buf_get_name(buf))))
  fill(baseline, buf, hunks)
  marks.set_plain(buf, true)
  run_in(api.nvim_open_win(baseline, false, { split = "left", win = win }), "diffthis")
  run_in(win, "diffthis")
  vim.keymap.set("n", "q", "<Cmd>bwipeout<CR>", { buffer = baseline, nowait = true, desc = "Vantage: close" })
  vim.bo[baseline].filetype = vim.bo[buf].filetype

  local follower = api.nvim_create_autocmd("User", {
    pattern = "VantageHunks",
    callback = function(event)
      if event.data.buf == buf and event.data.count > 0 then
        fill(baseline, buf, pending.latest(buf))
      elseif event.data.buf == buf then
        vim.schedule_wrap(close)(baseline)
      end
    end,
  })
  api.nvim_create_autocmd("BufUnload", {
    buffer = baseline,
    once = true,
    callback = function()
      api.nvim_del_autocmd(follower)
      baselines[buf] = nil
      vim.schedule(function()
        marks.set_plain(buf, false)
        for _, showing in ipairs(vim.fn.win_findbuf(buf)) do
          run_in(showing, "if &diff | diffoff | endif")
        end
      end)
    end,
  })
end

---@param buf integer
function M.show(buf)
  pending.with_hunks(buf, function(hunks)
    local win = api.nvim_get_current_buf() == buf and api.nvim_get_current_win() or window.showing(buf)
    if #hunks == 0 then
      notify.info("No change is pending in this buffer.")
    elseif win and not baselines[buf] then
      open(win, buf, hunks)
    end
  end)
end

function M.toggle()
  local current = api.nvim_get_current_buf()
  for buf, baseline in pairs(baselines) do
    if current == buf or current == baseline then
      return close(baseline)
    end
  end
  M.show(current)
end

return M
