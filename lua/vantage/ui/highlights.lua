-- The highlight groups. As default links, they outlive a change of colour scheme and yield to the user's own.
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
