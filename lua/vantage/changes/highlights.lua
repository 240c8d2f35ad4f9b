-- The colours of hunks. Many schemes make DiffDelete unreadable, since Vim shows no text in it, so the backgrounds are
-- tints of the scheme's own. A group that the user or the scheme defines is left alone.
local api = vim.api

local GREEN, RED = 0x2ea043, 0xf85149

---Each group's colour, its share of the mix, and its 256-colour stand-ins.
local TINTS = {
  VantageAdded = { colour = GREEN, share = 0.18, dark = 22, light = 194 },
  VantageAddedWord = { colour = GREEN, share = 0.42, dark = 28, light = 157 },
  VantageRemoved = { colour = RED, share = 0.16, dark = 52, light = 224 },
  VantageRemovedWord = { colour = RED, share = 0.4, dark = 88, light = 217 },
}
local LINKS = { VantageSignAdded = "Added", VantageSignChanged = "Changed", VantageSignRemoved = "Removed" }

local own = {} ---@type table<string, integer> The background that each group last got here.

---@param base integer
---@param colour integer
---@param share number
---@return integer
local function mix(base, colour, share)
  local mixed = 0
  for _, unit in ipairs({ 0x10000, 0x100, 1 }) do
    local from, to = math.floor(base / unit) % 256, math.floor(colour / unit) % 256
    mixed = mixed + math.floor(from + (to - from) * share) * unit
  end
  return mixed
end

local function tint()
  local background = vim.o.background
  local base = api.nvim_get_hl(0, { name = "Normal", link = false }).bg or background == "dark" and 0x1c1c1c or 0xffffff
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

local group = api.nvim_create_augroup("vantage.changes.highlights", {})
api.nvim_create_autocmd("ColorScheme", { group = group, callback = tint })
api.nvim_create_autocmd("OptionSet", { group = group, pattern = "background", callback = tint })
