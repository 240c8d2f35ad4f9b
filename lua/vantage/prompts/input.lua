-- A buffer to type a prompt in, for the prompt float and for the chat.
local scope = require("vantage.editor.scope")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

---@param hidden "hide"|"wipe"
---@return integer buf
function M.create(hidden)
  local buf = window.scratch(hidden)
  vim.b[buf].vantage_prompt_buffer = true
  vim.keymap.set("i", "<C-v><CR>", "<CR>", { buffer = buf, desc = "Vantage: new line" })
  return buf
end

---Sets the filetype. Call this after the buffer has its window and keys, so that a user's ftplugin can override them.
---@param buf integer
function M.set_filetype(buf)
  vim.bo[buf].filetype = "vantage_prompt"
  api.nvim_buf_call(buf, function()
    vim.cmd([[
      syntax match VantageTitle /^#\+ .*/
      syntax match VantageKey /\%(^\|\s\)\@1<=[@#/]\S\+/
      syntax match VantageAssistant /`[^`]\+`/
      syntax region VantageAssistant start=/^```/ end=/^```/
    ]])
  end)
end

---@param buf integer
---@return string text The trimmed text.
function M.read(buf)
  local text = table.concat(api.nvim_buf_get_lines(buf, 0, -1, false), "\n"):gsub("\r\n?", "\n")
  return vim.trim(text)
end

---@param buf integer
---@param text string
function M.write(buf, text)
  api.nvim_buf_set_lines(buf, 0, -1, false, vim.split(text, "\n", { plain = true }))
end

---Whether the chat runs the buffer's text as a shell command. `![` starts an image in Markdown.
---@param buf integer
---@return boolean
function M.holds_command(buf)
  local first_line = api.nvim_buf_get_lines(buf, 0, 1, false)[1] or ""
  return vim.startswith(first_line, "!") and not vim.startswith(first_line, "![")
end

---Puts a space before a `!` that starts a prompt, so that the chat's input does not take the prompt for a command.
---@param prompt string
---@return string
function M.as_text(prompt)
  return (prompt:gsub("^!", " !"))
end

---Returns the workspace that a buffer's prompt is about.
---@param buf integer
---@return vantage.Place
function M.place(buf)
  return vim.b[buf].vantage_place or scope.place()
end

---@param buf integer
---@param callback fun()
function M.on_change(buf, callback)
  api.nvim_create_autocmd({ "TextChanged", "TextChangedI" }, { buffer = buf, callback = callback })
end

---Leaves Insert mode, and then runs `action`. Leaving moves the cursor, which must happen before the window changes.
---@param action fun(): any
function M.in_normal_mode(action)
  if not api.nvim_get_mode().mode:match("^[iR]") then
    action()
    return
  end
  api.nvim_create_autocmd("InsertLeave", { buffer = 0, once = true, nested = true, callback = action })
  vim.cmd.stopinsert()
end

return M
