-- Defines the highlight groups. They are default links, so they survive a new colour scheme and the user can override
-- them.
local links = {
  VantageUser = "Function",
  VantageAssistant = "String",
  VantageTitle = "Title",
  VantageRule = "NonText",
  VantageMuted = "Comment",
  VantageKey = "Special",
  VantageCode = "CursorLine",
  VantageBar = "Normal",
  VantageBusy = "DiagnosticInfo",
  VantageOk = "DiagnosticOk",
  VantageInfo = "Comment",
  VantageWarning = "DiagnosticWarn",
  VantageError = "DiagnosticError",
}

for group, target in pairs(links) do
  vim.api.nvim_set_hl(0, group, { link = target, default = true })
end
