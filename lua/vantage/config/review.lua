-- The options for code review.
local option = require("vantage.config.option")

---@class (partial) VantageConfig
---@field baseline? { on_monitor?: boolean }

return { baseline = { on_monitor = option.flag(true) } }
