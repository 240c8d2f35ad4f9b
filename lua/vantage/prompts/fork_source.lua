-- Holds the other agent's conversation that the user picked with `:VantageAdjacent`. Requests start from a copy of it.
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

---@class vantage.AdjacentConversation
---@field choice table An opaque value that is sent as a run's `args.adjacent`.
---@field agent string
---@field title string
---@field updated_at? string
---@field model string

---The picked conversation of each workspace.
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
  if conversation then
    return ("a fork for each request, of %s · %s"):format(conversation.agent, conversation.title)
  elseif vim.tbl_get(config.setup, "agent", "runtime") == "adjacent" then
    return "a fork for each request, of Pi"
  end
end

---@param place vantage.Place
function M.stop_waiting(place)
  client.request({ method = "POST", path = "/v1/adjacent/cancel", query = place }, notify.if_problem)
end

return M
