local M = {}

---Downloads or compiles the `vantage` program for this version of the plugin.
function M.install()
  require("vantage.install").run()
end

return M
