-- The conversation of another agent that the user has picked for the review commands to go on from.
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

---@class vantage.AdjacentConversation
---@field choice table Opaque, for a run's `args.adjacent`.
---@field agent string
---@field title string
---@field updated_at? string
---@field model string

---By workspace.
---@type table<string, vantage.AdjacentConversation?>
M.picked = {}

---@return vantage.AdjacentConversation?
local function current()
  return next(M.picked) and M.picked[scope.root()] or nil
end

---@return table?
function M.choice()
  local conversation = current()
  return conversation and conversation.choice
end

---@return string?
function M.describe()
  local conversation = current()
  local source = conversation and conversation.agent .. " · " .. conversation.title
    or vim.tbl_get(config.setup, "agent", "runtime") == "adjacent" and "Pi"
  return source and "a fork for each request, of " .. source or nil
end

---@param place vantage.Place
function M.stop_waiting(place)
  client.request({ method = "POST", path = "/v1/adjacent/cancel", query = place }, notify.if_problem)
end

return M
