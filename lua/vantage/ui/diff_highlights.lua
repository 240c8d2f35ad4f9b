-- Defines the colours of hunks and diffs. Many colour schemes make text in DiffDelete unreadable, so the backgrounds are
-- tints of the normal background. A group that the user or the scheme defines is not changed.
local api = vim.api

local GREEN = 0x2ea043
local RED = 0xf85149

---For each group: its colour, how much of that is mixed in, and the colours for 256-colour terminals.
local TINTS = {
  VantageAdded = { colour = GREEN, share = 0.18, dark = 22, light = 194 },
  VantageAddedWord = { colour = GREEN, share = 0.42, dark = 28, light = 157 },
  VantageRemoved = { colour = RED, share = 0.16, dark = 52, light = 224 },
  VantageRemovedWord = { colour = RED, share = 0.4, dark = 88, light = 217 },
}
local LINKS = {
  VantageSignAdded = "Added",
  VantageSignChanged = "Changed",
  VantageSignRemoved = "Removed",
  VantageHunkLabel = "DiagnosticWarn",
}

local own = {} ---@type table<string, integer> The background that this module last gave each group.

---@param base integer
---@param colour integer
---@param share number
---@return integer
local function mix(base, colour, share)
  local mixed = 0
  for _, unit in ipairs({ 0x10000, 0x100, 1 }) do
    local from = math.floor(base / unit) % 256
    local to = math.floor(colour / unit) % 256
    mixed = mixed + math.floor(from + (to - from) * share) * unit
  end
  return mixed
end

local function tint()
  local background = vim.o.background
  local default_base = background == "dark" and 0x1c1c1c or 0xffffff
  local base = api.nvim_get_hl(0, { name = "Normal", link = false }).bg or default_base
  for group, spec in pairs(TINTS) do
    local present = api.nvim_get_hl(0, { name = group })
    if vim.tbl_isempty(present) or own[group] and present.bg == own[group] then
      own[group] = mix(base, spec.colour, spec.share)
      api.nvim_set_hl(0, group, { bg = own[group], ctermbg = spec[background] })
    end
  end
end

for group, target in pairs(LINKS) do
  api.nvim_set_hl(0, group, { link = target, default = true })
end
tint()

local group = api.nvim_create_augroup("vantage.ui.diff_highlights", {})
api.nvim_create_autocmd("ColorScheme", { group = group, callback = tint })
api.nvim_create_autocmd("OptionSet", { group = group, pattern = "background", callback = tint })
