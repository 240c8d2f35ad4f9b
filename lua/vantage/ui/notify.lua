-- Messages to the user.
local M = {}

local levels = vim.log.levels
local BORDERS =
  { [levels.INFO] = "DiagnosticInfo", [levels.WARN] = "DiagnosticWarn", [levels.ERROR] = "DiagnosticError" }

---Whether `vim.notify()` would end in a hit-enter prompt, which takes the user's next key.
---@param text string
---@return boolean
local function would_prompt(text)
  local ui = vim.api.nvim_list_uis()[1]
  local is_stock = vim.startswith(debug.getinfo(vim.notify, "S").source, "@vim/")
  local is_long = text:find("\n") ~= nil or vim.api.nvim_strwidth(text) > vim.v.echospace
  return is_long and is_stock and ui ~= nil and not ui.ext_messages
end

---@param message string
---@param level integer
local function say(message, level)
  local text = "Vantage: " .. message
  if not would_prompt(text) then
    return vim.notify(text, level)
  end
  vim.schedule(function()
    -- This puts it in `:messages`. A redraw in the same command line calls off the prompt.
    vim.g.vantage_message = text
    vim.cmd("echomsg g:vantage_message | redraw | unlet g:vantage_message")
    require("vantage.ui.toast").show(text, BORDERS[level])
  end)
end

---@param message string
function M.info(message)
  say(message, levels.INFO)
end

---@param message string
function M.warn(message)
  say(message, levels.WARN)
end

---Deferred, because an error message given inside a command aborts whatever called that command.
---@param message string
function M.error(message)
  vim.schedule_wrap(say)(message, levels.ERROR)
end

---@param problem vantage.Problem?
function M.if_problem(problem)
  if problem then
    M.error(problem.detail)
  end
end

return M
