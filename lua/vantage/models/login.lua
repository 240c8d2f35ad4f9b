-- `:VantageLogin` and `:VantageLogout`.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local complete = require("vantage.models.complete")
local daemon_query = require("vantage.daemon.query")
local float = require("vantage.ui.float")
local keys = require("vantage.ui.keys")
local notify = require("vantage.ui.notify")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

---@class vantage.LoginStep
---@field type "login.code"|"login.done"|"login.failed"
---@field url string
---@field code string
---@field message string
---@field error vantage.Problem

---Shows a device code until the login ends. Closing the float cancels the login.
---@param provider string
---@param step vantage.LoginStep
---@param give_up fun()
---@return fun() close
local function show_code(provider, step, give_up)
  local buf = window.scratch("wipe")
  local function close()
    if api.nvim_buf_is_valid(buf) then
      api.nvim_buf_delete(buf, { force = true })
    end
  end
  local function browse()
    local _, err = vim.ui.open(step.url)
    if err then
      notify.error(err)
    end
  end
  local function copy()
    vim.fn.setreg('"', step.code)
    vim.fn.setreg("+", step.code)
  end
  local bindings = {
    { keys = "o", label = "open", action = browse },
    { keys = "y", label = "copy the code", action = copy },
    { keys = "q", label = "cancel", action = close },
  }
  local lines = { " On any device, open " .. chunks.line(step.url), " and enter the code " .. chunks.line(step.code) }
  api.nvim_buf_set_lines(buf, 0, -1, false, lines)
  vim.bo[buf].modifiable = false
  keys.bind(buf, bindings)
  api.nvim_create_autocmd("BufWipeout", { buffer = buf, callback = give_up })
  local function draw()
    local win = assert(window.showing(buf))
    float.label(win, "Log in to " .. provider, bindings)
    window.fit(win, #lines, float.max_height())
  end
  float.open(buf, 70, draw)
  draw()
  return close
end

---@param provider vantage.Provider
---@param on_done? fun()
local function sign_in(provider, on_done)
  local request = daemon_query.request(require("vantage.models.providers").path(provider.name, "login"))
  if not provider.device_login then
    local entered, key = pcall(vim.fn.inputsecret, ("Key for %s: "):format(provider.name))
    if not entered or key == "" then
      return
    end
    request.body.key = key
  end
  local stop, close_code ---@type fun(), fun()?
  local function finish()
    stop()
    if close_code then
      close_code()
    end
  end
  stop = client.open({
    request = function()
      return request
    end,
    on_response = function(problem)
      if problem then
        finish()
        notify.error(problem.detail)
      end
    end,
    on_event = function(event)
      local step = event --[[@as vantage.LoginStep]]
      if step.type == "login.code" then
        close_code = show_code(provider.name, step, stop)
        return
      end
      finish()
      if step.type == "login.failed" then
        return notify.error(step.error.detail)
      end
      complete.forget()
      notify.info(step.message)
      if on_done then
        on_done()
      end
    end,
  })
end

---@param prompt string
---@param providers vantage.Provider[]
---@param on_choice fun(provider: vantage.Provider)
local function pick(prompt, providers, on_choice)
  vim.ui.select(providers, {
    prompt = prompt,
    kind = "vantage.provider",
    format_item = function(provider)
      return provider.name .. (provider.credential and " · has a key from " .. provider.credential or "")
    end,
  }, function(provider)
    if provider then
      on_choice(provider)
    end
  end)
end

---@param name string A provider. If it is empty, the user picks one.
---@param on_done? fun()
function M.login(name, on_done)
  if vim.startswith(name, "acp/") then
    return require("vantage.models.agent_login").login(require("vantage.models.agents").of(name) or name)
  end
  daemon_query.send("/v1/providers", name ~= "" and { provider = name } or nil, function(providers)
    if name ~= "" then
      return sign_in(providers.items[1], on_done)
    end
    pick("Log in to", providers.items, function(provider)
      sign_in(provider, on_done)
    end)
  end)
end

---@param name string A provider. If it is empty, the user picks one.
local function logout(name)
  if name ~= "" then
    return daemon_query.send(require("vantage.models.providers").path(name, "logout"), nil, function(answer)
      complete.forget()
      notify.info(answer.message)
    end)
  end
  daemon_query.send("/v1/providers", nil, function(providers)
    local stored = vim.tbl_filter(function(provider)
      return provider.stored
    end, providers.items)
    if #stored == 0 then
      return notify.info("No login is stored.")
    end
    pick("Log out of", stored, function(provider)
      logout(provider.name)
    end)
  end)
end

---@param opts vantage.Args
function M.login_command(opts)
  M.login(opts.args)
end

---@param opts vantage.Args
function M.logout_command(opts)
  logout(opts.args)
end

return M
