-- Postpones work that changes windows until the user is not typing.

local api = vim.api

local M = {}

---Runs `action` now if Neovim is in Normal mode and outside the command-line window, or else as soon as it is.
---@param action fun()
function M.run(action)
  if api.nvim_get_mode().mode == "n" and vim.fn.getcmdwintype() == "" then
    return action()
  end
  api.nvim_create_autocmd("ModeChanged", {
    pattern = "*:n",
    once = true,
    callback = vim.schedule_wrap(function()
      M.run(action)
    end),
  })
end

return M
