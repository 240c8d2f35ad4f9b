-- Threads: questions, change requests, annotations, findings and comments. The daemon stores them, and announces each
-- change. This module then brings the signs and the windows up to date.
local M = {}

---@param paths string[] The files that have threads.
function M.on_change(paths)
  require("vantage.threads.signs").update(paths)
  if package.loaded["vantage.threads.window"] then
    require("vantage.threads.window").refresh()
  end
  if package.loaded["vantage.threads.sidebar"] then
    require("vantage.threads.sidebar").refresh()
  end
  vim.api.nvim_exec_autocmds("User", { pattern = "VantageThreadsChanged", modeline = false })
end

return M
