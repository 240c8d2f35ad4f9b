-- Maps the keys of the list of hunks. All quickfix lists share one buffer, so the keys are mapped only while that buffer
-- shows the hunks.
local keys = require("vantage.ui.keys")
local notify = require("vantage.ui.notify")

local api = vim.api
local M = {}

local HINT = "<CR> shows a hunk, a accepts it, x rejects it, o goes to it"

---@class vantage.HunkList
---@field is_current_window fun(): boolean
---@field decide fun(action: "accept"|"reject", first: integer, last: integer)

local unbinders = {} ---@type fun()[]

---@param text string
local function echo(text)
  api.nvim_echo({ { text, "VantageMuted" } }, false, {})
end

---Removes the hint too, since its keys would change the file's text.
local function go_to_hunk()
  echo("")
  local opened, err = pcall(api.nvim_command, ("silent %dcc"):format(vim.fn.line(".")))
  if not opened then
    return notify.error(tostring(err))
  end
  vim.cmd.normal({ "zvzz", bang = true })
end

local function show_hunk()
  local list_win = api.nvim_get_current_win()
  go_to_hunk()
  vim.fn.win_gotoid(list_win)
  echo(HINT)
end

local function unbind()
  for _, unbind_key in ipairs(unbinders) do
    unbind_key()
  end
  unbinders = {}
end

---Maps the keys if the current window shows the hunks, and otherwise removes them.
---@param list vantage.HunkList
local function update(list)
  unbind()
  if not list.is_current_window() then
    return
  end
  local function decider(action)
    return function()
      list.decide(action, vim.fn.line("."), vim.fn.line("."))
    end
  end
  for key, binding in pairs({
    ["<CR>"] = { label = "show", action = show_hunk },
    o = { label = "go to", action = go_to_hunk },
    a = { label = "accept", action = decider("accept") },
    x = { label = "reject", action = decider("reject") },
  }) do
    local function act()
      if list.is_current_window() then
        return binding.action()
      end
      -- Another list has replaced the hunks since the last update.
      unbind()
      api.nvim_feedkeys(vim.keycode(key), "im", false)
    end
    local opts = { desc = ("Vantage: %s the hunk"):format(binding.label) }
    table.insert(unbinders, keys.override(api.nvim_get_current_buf(), "n", key, act, opts))
  end
end

---Maps the keys in the current window, which shows the hunks, and names the keys in the command line.
---@param list vantage.HunkList
function M.attach(list)
  update(list)
  echo(HINT)
  -- Neovim sets the filetype whenever it fills the quickfix buffer. The update comes after other plugins' mappings.
  local function update_soon()
    vim.schedule(function()
      local win = vim.fn.getqflist({ winid = true }).winid
      if win ~= 0 then
        api.nvim_win_call(win, function()
          update(list)
        end)
      end
    end)
  end
  local group = api.nvim_create_augroup("vantage.changes.quickfix", {})
  api.nvim_create_autocmd("FileType", { group = group, pattern = "qf", callback = update_soon })
end

return M
