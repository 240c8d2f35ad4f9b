-- The lens: the user's note of what explanations, annotations and reviews should pay attention to.
local config = require("vantage.config")
local notify = require("vantage.ui.notify")

local M = {}

---@alias vantage.Lens { mode: string, text: string }

local active ---@type vantage.Lens?

---@return vantage.Lens?
function M.get()
  return active and vim.deepcopy(active)
end

---@param mode string?
---@return string
local function mode_or_current(mode)
  if mode and mode ~= "" then
    return mode
  end
  return active and active.mode or "general"
end

---@param mode string?
---@param text string?
function M.set(mode, text)
  vim.validate("mode", mode, "string", true)
  vim.validate("text", text, "string", true)
  active = { mode = mode_or_current(mode), text = vim.trim(text or "") }
  notify.info("Lens: " .. M.describe())
end

function M.clear()
  active = nil
  notify.info("The lens is cleared.")
end

---@return string
function M.describe()
  return active and active.mode .. (active.text ~= "" and " · " .. active.text or "") or "none"
end

---Asks the user for the lens's text. An empty text sets only the mode.
---@param mode string?
function M.prompt(mode)
  mode = mode_or_current(mode)
  local options = vim.tbl_extend("keep", config.ui.input.lens, { prompt = "Vantage lens: " })
  options.default = options.default or active and active.mode == mode and active.text or nil
  ---@param text string?
  local function on_confirm(text)
    if text then
      -- The redraw clears the input's prompt from the command line.
      vim.cmd.redraw()
      M.set(mode, text)
    end
  end
  if config.ui.input.provider == "ui2" then
    -- `input()` always uses the command line, even if a plugin has replaced `vim.ui.input`. It throws on CTRL-C.
    local given, text = pcall(vim.fn.input, vim.tbl_extend("force", options, { cancelreturn = vim.NIL }))
    on_confirm(given and text ~= vim.NIL and text or nil)
  else
    vim.ui.input(options, on_confirm)
  end
end

---@param mode? string|vantage.CommandOpts The Ex command passes a table, whose `args` is `[mode] [text]`.
---@param text? string
function M.command(mode, text)
  if type(mode) ~= "table" then
    return M.set(mode --[[@as string?]], text)
  end
  mode, text = vim.trim(mode.args or ""):match("^(%S*)%s*(.*)$")
  if text == "" then
    M.prompt(mode)
  else
    M.set(mode, text)
  end
end

return M
