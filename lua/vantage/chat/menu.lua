-- Shows Neovim's own completion menu in the chat's input, if no completion plugin is set up for it.
local candidates = require("vantage.chat.candidates")
local chunks = require("vantage.ui.chunks")
local config = require("vantage.config")

local api = vim.api
local M = {}

local DESCRIPTION_CELLS = 40

---@return string
local function before_cursor()
  return api.nvim_get_current_line():sub(1, api.nvim_win_get_cursor(0)[2])
end

---@return boolean
local function has_selection()
  return vim.fn.pumvisible() == 1 and vim.fn.complete_info({ "selected" }).selected >= 0
end

---@param word string
---@param items lsp.CompletionItem[]
local function show(word, items)
  local matches = {}
  for _, item in ipairs(items) do
    -- The daemon has already filtered the files, and `equal` stops Neovim from filtering them again.
    if item.label ~= word and (word:find("^@") and not word:find("^@{") or vim.startswith(item.label, word)) then
      local about = chunks.line(item.documentation --[[@as string?]] or "", DESCRIPTION_CELLS)
      table.insert(matches, { word = item.textEdit.newText, abbr = item.label, menu = about, equal = 1 })
    end
  end
  if #matches > 0 or vim.fn.pumvisible() == 1 then
    vim.fn.complete(vim.fn.col(".") - #word, matches)
  end
end

---@param buf integer
function M.attach(buf)
  local asked, cancel ---@type string?, fun()?
  vim.bo[buf].completeopt = "menuone,noselect"
  api.nvim_create_autocmd({ "TextChangedI", "TextChangedP" }, {
    buffer = buf,
    callback = function()
      local before = before_cursor()

      if before == asked or candidates.has_plugin or not config.ui.chat.complete then
        return
      elseif cancel then
        cancel()
      end
      local word = candidates.word(before)
      asked = before
      cancel = nil
      if word and not has_selection() then
        -- The menu opens later, because text may not change inside this autocommand.
        local function on_items(items)
          local is_typing = api.nvim_get_current_buf() == buf and api.nvim_get_mode().mode:find("^i")
          if is_typing and before_cursor() == before and not has_selection() then
            show(word, items)
          end
        end
        cancel = candidates.complete(vim.fn.line(".") - 1, before, vim.schedule_wrap(on_items))
      elseif
        not word
        and vim.fn.pumvisible() == 1
        and not has_selection()
        and vim.fn.complete_info().mode == "eval"
      then
        vim.schedule(M.close)
      end
    end,
  })
end

---Closes the menu, and accepts the selected item if there is one.
---@return boolean accepted Whether an item was selected.
function M.close()
  if has_selection() then
    api.nvim_feedkeys(vim.keycode("<C-y>"), "in", false)
    return true
  elseif vim.fn.pumvisible() == 1 then
    vim.fn.complete(vim.fn.col("."), {})
  end
  return false
end

return M
