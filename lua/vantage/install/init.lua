-- `:VantageInstall`: downloads or compiles the `vantage` program for this version of the plugin.

local launch = require("vantage.daemon.launch")
local notify = require("vantage.ui.notify")
local program = require("vantage.daemon.program")

local M = {}

function M.run()
  if not program.is_checkout() then
    return notify.error("This plugin is not a git checkout. " .. program.remedy() .. ".")
  end
  program.install(function(install_failure)
    if install_failure then
      return notify.error(install_failure)
    end
    -- The new program replaces an older daemon once no run is active.
    launch.start(function(start_failure)
      if start_failure then
        return notify.error(start_failure)
      end
      notify.info("The program is installed.")
    end)
  end)
end

return M
