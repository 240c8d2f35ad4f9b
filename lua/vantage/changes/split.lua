-- `:VantageDiff`: shows a buffer beside its text from before the pending hunks, in Neovim's diff mode.
local label = require("vantage.changes.label")
local marks = require("vantage.changes.marks")
local notify = require("vantage.ui.notify")
local pending = require("vantage.changes.pending")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

---@alias vantage.SplitView { cmd?: string, wo?: string[] }

---The buffer with the old text, by the buffer that it is compared with.
local baselines = {} ---@type table<integer, integer>

---@param hunks vantage.Hunk[]
---@return vantage.Hunk[]
local function with_lines(hunks)
  return vim.tbl_filter(function(hunk)
    return not hunk.whole_file
  end, hunks)
end

---@param baseline integer
---@param buf integer
---@param hunks vantage.Hunk[]
local function fill(baseline, buf, hunks)
  local lines = api.nvim_buf_get_lines(buf, 0, -1, false)
  -- The buffer of an empty or deleted file has one line that the file does not have.
  if #lines == 1 and lines[1] == "" then
    lines = {}
  end
  local kept = {}
  local next_line = 1
  for _, hunk in ipairs(with_lines(hunks)) do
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

---@param win integer The window that shows `buf`.
---@param buf integer
---@param baseline integer
---@param view vantage.SplitView
---@return integer[] made The windows that were opened, except the window of `baseline`.
local function lay_out(win, buf, baseline, view)
  local beside
  local made = {}
  if view.cmd then
    api.nvim_set_current_win(win)
    beside, made = require("vantage.ui.command_window").open(view.cmd, baseline)
  end
  beside = beside or api.nvim_open_win(baseline, false, { split = "left", win = win })
  local own = window.showing(buf)
  if not own then
    own = api.nvim_open_win(buf, false, { split = "right", win = beside })
    table.insert(made, own)
  elseif api.nvim_win_get_tabpage(win) == api.nvim_win_get_tabpage(beside) then
    own = win
  end
  if api.nvim_get_current_win() == beside then
    api.nvim_set_current_win(own)
  end
  run_in(beside, "diffthis")
  run_in(own, "diffthis")
  for _, option in ipairs(view.wo or {}) do
    run_in(beside, "silent setlocal " .. vim.fn.escape(option, ' \\|"'))
  end
  return made
end

---@param win integer
---@param buf integer
---@param hunks vantage.Hunk[]
---@param view vantage.SplitView
local function open(win, buf, hunks, view)
  local baseline = window.scratch("wipe")
  baselines[buf] = baseline
  vim.bo[baseline].undolevels = -1
  api.nvim_buf_set_name(baseline, ("vantage://before/%d/%s"):format(buf, vim.fs.basename(api.nvim_buf_get_name(buf))))
  fill(baseline, buf, hunks)
  marks.set_plain(buf, true)
  local made = lay_out(win, buf, baseline, view)
  if vim.list_contains(made, api.nvim_get_current_win()) then
    vim.fn.cursor(hunks[1].line, 1)
  end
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
        for _, other in ipairs(made) do
          if api.nvim_win_is_valid(other) and api.nvim_win_get_buf(other) == buf and #vim.fn.win_findbuf(buf) > 1 then
            api.nvim_win_close(other, false)
          end
        end
      end)
    end,
  })
end

---@param buf integer
---@param view? vantage.SplitView The window options of an action.
function M.show(buf, view)
  if view and view.cmd and api.nvim_get_mode().mode ~= "n" then
    return require("vantage.ui.idle").run(function()
      M.show(buf, view)
    end)
  end
  pending.with_hunks(buf, function(hunks)
    local win = api.nvim_get_current_buf() == buf and api.nvim_get_current_win() or window.showing(buf)
    if #hunks == 0 then
      notify.info("No change is pending in this buffer.")
    elseif #with_lines(hunks) == 0 then
      notify.info("This change has no lines to compare: " .. label.of(hunks[1]))
    elseif win and not baselines[buf] then
      open(win, buf, hunks, view or {})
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
