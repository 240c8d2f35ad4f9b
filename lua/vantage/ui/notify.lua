-- Shows messages to the user, without ever causing a hit-enter prompt.
local M = {}

local levels = vim.log.levels
local BORDERS =
  { [levels.INFO] = "DiagnosticInfo", [levels.WARN] = "DiagnosticWarn", [levels.ERROR] = "DiagnosticError" }

---Whether `vim.notify()` would end in a hit-enter prompt, which takes the user's next key.
---@param text string
---@return boolean
local function would_prompt(text)
  local ui = vim.api.nvim_list_uis()[1]
  local is_builtin_notify = vim.startswith(debug.getinfo(vim.notify, "S").source, "@vim/")
  local is_long = text:find("\n") ~= nil or vim.api.nvim_strwidth(text) > vim.v.echospace
  return is_long and is_builtin_notify and ui ~= nil and not ui.ext_messages
end

---@param message string
---@param level integer
local function show(message, level)
  local text = "Vantage: " .. message
  if not would_prompt(text) then
    return vim.notify(text, level)
  end
  vim.schedule(function()
    -- `echomsg` adds the text to `:messages`. The redraw in the same command prevents the hit-enter prompt.
    -- Each line is a message of its own, because `echomsg` would show a line break as `^@`.
    vim.g.vantage_message = vim.split(text, "\n", { plain = true })
    vim.cmd([[
      for g:vantage_line in g:vantage_message | echomsg g:vantage_line | redraw | endfor
      echo "" | unlet g:vantage_line g:vantage_message
    ]])
    require("vantage.ui.toast").show(text, BORDERS[level])
  end)
end

---@param message string
function M.info(message)
  show(message, levels.INFO)
end

---@param message string
function M.warn(message)
  show(message, levels.WARN)
end

---Shows an error later, because an error message inside a command would abort the command's caller.
---@param message string
function M.error(message)
  vim.schedule_wrap(show)(message, levels.ERROR)
end

---@param problem vantage.Problem?
function M.if_problem(problem)
  if problem then
    M.error(problem.detail)
  end
end

return M
