-- Tells the daemon that the user is working in this Neovim. Agents that run `vantage mcp` reach that editor.
local calls = require("vantage.daemon.calls")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

local TYPING = api.nvim_create_namespace("vantage.guest")

---@type { request: vantage.Request, stop: fun() }? Lasts until the user moves to another folder or editor.
local claim

function calls.handlers.show_walkthrough(params, reply)
  require("vantage.explain.walkthrough").show(params.tour)
  notify.info(params.guest .. " has a walkthrough for you: :cfirst")
  reply(true)
end

function calls.handlers.show_diff_tour(params, reply)
  require("vantage.explain.tour").offer(params.tour)
  notify.info(params.guest .. " has a diff tour for you: :VantageDiffTourNext")
  reply(true)
end

local function release()
  if claim then
    claim.stop()
    claim = nil
  end
end

local function renew()
  local request = { method = "POST", path = "/v1/guest/host", query = scope.place(), body = { setup = config.setup } }
  if claim and vim.deep_equal(request, claim.request) then
    return
  end
  release()
  vim.on_key(nil, TYPING)
  local stop = client.open({
    passive = true,
    request = function()
      return request
    end,
    -- The request fails if the folder is gone. No agent can be working there, so that is ignored.
    on_response = function() end,
    on_event = function()
      release()
      -- Another editor has taken over. Any typed key takes the role back, since not every terminal reports focus.
      vim.on_key(function(_, typed)
        if typed ~= "" then
          vim.schedule(renew)
        end
      end, TYPING)
    end,
  })
  claim = { request = request, stop = stop }
end

---Starts telling the daemon where the user works. This does not start the daemon.
function M.start()
  local group = api.nvim_create_augroup("vantage.guest", {})
  api.nvim_create_autocmd("FocusGained", { group = group, callback = renew })
  api.nvim_create_autocmd({ "BufEnter", "DirChanged" }, {
    group = group,
    callback = vim.schedule_wrap(function()
      -- Plugins also fire these events in an editor that is not in use, so they only update an existing claim.
      if claim then
        renew()
      end
    end),
  })
  renew()
end

---Like `start`, but also starts the daemon if necessary.
function M.connect()
  M.start()
  client.request({ method = "GET", path = "/v1/health" }, notify.if_problem)
end

return M
