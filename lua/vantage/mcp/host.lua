-- Tells the daemon that this is the editor in use, which is the one that outside agents reach.
local calls = require("vantage.daemon.calls")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

local TYPING = api.nvim_create_namespace("vantage.guest")

---@type { request: vantage.Request, stop: fun() }? It stands until the user turns to another folder or another editor.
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
    -- A folder that is gone has no guests.
    on_response = function() end,
    on_event = function()
      release()
      -- Not every terminal reports focus.
      vim.on_key(function(_, typed)
        if typed ~= "" then
          vim.schedule(renew)
        end
      end, TYPING)
    end,
  })
  claim = { request = request, stop = stop }
end

---Keeps the daemon told from now on. It starts none.
function M.start()
  local group = api.nvim_create_augroup("vantage.guest", {})
  api.nvim_create_autocmd("FocusGained", { group = group, callback = renew })
  api.nvim_create_autocmd({ "BufEnter", "DirChanged" }, {
    group = group,
    callback = vim.schedule_wrap(function()
      -- Plugins cause these too, in an editor that nobody is looking at.
      if claim then
        renew()
      end
    end),
  })
  renew()
end

---Like `host`, and starts the daemon if need be.
function M.connect()
  M.start()
  client.request({ method = "GET", path = "/v1/health" }, notify.if_problem)
end

return M
