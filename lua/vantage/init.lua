-- The public API. See `:help vantage-lua`. Most of its functions are listed in `commands/list.lua`.

local commands = require("vantage.commands")

local M = vim.tbl_extend("error", commands.functions, { CommandNames = commands.names })

local latest_config ---@type VantageConfig?

---@param config VantageConfig
local function report_problems(config)
  local problems = config == latest_config and require("vantage.config").problems or {}
  if #problems > 0 then
    require("vantage.ui.notify").error("setup(): " .. table.concat(problems, "; ") .. ". See :help vantage-setup")
  end
end

---Optional. Each call replaces the options of the call before.
---@param config? VantageConfig
function M.setup(config)
  config = config or {}
  require("vantage.config").set(config)
  latest_config = config
  if next(config) then
    -- The options are checked after Neovim has started, so that the check does not slow the start.
    vim.schedule_wrap(report_problems)(config)
  end
  -- The plugin file has registered the commands, unless Neovim was told to skip plugin files.
  if vim.fn.exists(":Vantage") ~= 2 then
    commands.register()
  end
  if config.keymaps or package.loaded["vantage.commands.keymaps"] then
    require("vantage.commands.keymaps").apply()
  end
end

---@param bufnr? integer The current buffer by default.
---@return boolean
function M.is_composition_buffer(bufnr)
  return vim.api.nvim_buf_is_valid(bufnr or 0) and vim.b[bufnr or 0].vantage_composition == true
end

return M
