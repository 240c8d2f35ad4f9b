-- `:VantageTrust`: shows what a project's settings ask to do, and trusts exactly what was shown.
local client = require("vantage.daemon.client")
local dialog = require("vantage.ui.dialog")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

---@class vantage.Trust
---@field config_file string
---@field grants string[]
---@field digest? string
---@field trusted boolean
---@field saved_rules string[]

---@param request vantage.Request
---@param success string
local function change(request, success)
  client.request(request, function(problem)
    if problem then
      return notify.error(problem.detail)
    end
    notify.info(success)
  end)
end

---@param place vantage.Place
local function revoke(place)
  local request = { method = "DELETE", path = "/v1/trust", query = place }
  change(request, "This project is not trusted, and has no saved rules.")
end

---@param trust vantage.Trust
---@return vantage.DialogLine[]
local function describe(trust)
  local lines = { { vim.fn.fnamemodify(trust.config_file, ":~"), "VantageMuted" } } ---@type vantage.DialogLine[]
  for _, section in ipairs({
    { trust.trusted and "Trusted, and in effect:" or "These have no effect until you trust them:", trust.grants },
    { 'Saved by "always":', trust.saved_rules },
  }) do
    for index, text in ipairs(section[2]) do
      vim.list_extend(lines, index == 1 and { { "" }, { section[1], "VantageTitle" } } or {})
      table.insert(lines, { "  " .. text })
    end
  end
  return lines
end

---@param place vantage.Place
---@param trust vantage.Trust
local function show(place, trust)
  local function grant()
    local request = { method = "POST", path = "/v1/trust", query = place, body = { digest = trust.digest } }
    change(request, "Trusted until those settings change.")
  end
  local function withdraw()
    revoke(place)
  end
  dialog.open({
    title = "Trust",
    filetype = "vantage_trust",
    lines = describe(trust),
    choices = {
      { keys = trust.digest ~= nil and not trust.trusted and "y", label = "trust", action = grant },
      { keys = (trust.trusted or #trust.saved_rules > 0) and "X", label = "revoke", action = withdraw },
    },
  })
end

---@param opts vantage.Args With `bang`, withdraws all trust.
function M.run(opts)
  local place = scope.place()
  if opts.bang then
    return revoke(place)
  end
  client.request({ method = "GET", path = "/v1/trust", query = place }, function(problem, trust)
    if problem then
      notify.error(problem.detail)
    elseif #trust.grants + #trust.saved_rules == 0 then
      notify.info("This project asks for nothing that needs trust.")
    else
      show(place, trust)
    end
  end)
end

return M
