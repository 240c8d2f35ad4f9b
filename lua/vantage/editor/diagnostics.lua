-- Reads a file's errors and warnings, once its language server has had time to look at it.
local buffers = require("vantage.editor.buffers")
local hidden_buffers = require("vantage.editor.hidden_buffers")

local api = vim.api
local M = {}

local POLL_MS = 20
---How long a server has to attach to a file that was just loaded. The longer time applies if a server for the filetype is
---known, since it may run a program to find its root folder.
local ATTACH_MS = 100
local KNOWN_SERVER_ATTACH_MS = 2000
local START_MS = 10000
---How long a server has to report. Some send nothing for a file that has no problems.
local REPORT_MS = 2000
local FIRST_REPORT_MS = 6000
---The wait after each report. A server often sends an empty list, or the list for an older text, just before the right one.
local SETTLE_MS = 250
---The wait after an empty list for a file that was just loaded. That list may be the server's answer to the file's last
---unload.
local EMPTY_SETTLE_MS = 1200

---@alias vantage.Diagnostic { line: integer, severity: "error"|"warning", message: string }

---The last report on each buffer: its time, and the buffer's `changedtick` at that time.
---@type table<integer, { at: integer, tick: integer }?>
local reports = {}

api.nvim_create_autocmd({ "DiagnosticChanged", "BufUnload", "BufReadPost" }, {
  group = api.nvim_create_augroup("vantage.diagnostics", {}),
  callback = function(event)
    local is_report = event.event == "DiagnosticChanged" and api.nvim_buf_is_loaded(event.buf)
    reports[event.buf] = is_report and { at = vim.uv.now(), tick = api.nvim_buf_get_changedtick(event.buf) } or nil
  end,
})

---@param filter table As for `vim.lsp.get_clients()`.
---@return vim.lsp.Client[]
local function clients(filter)
  return package.loaded["vim.lsp"] and vim.lsp.get_clients(filter) or {}
end

---@param buf integer
---@return vantage.Diagnostic[]? diagnostics Nil if no server or linter looks at the buffer.
local function collect(buf)
  if not api.nvim_buf_is_loaded(buf) then
    return nil
  end
  local found = {}
  local all = package.loaded["vim.diagnostic"] and vim.diagnostic.get(buf) or {}
  for _, diagnostic in ipairs(all) do
    local level = ({ "error", "warning" })[diagnostic.severity]
    found[#found + 1] = level and { line = diagnostic.lnum + 1, severity = level, message = diagnostic.message }
  end
  return (#found > 0 or #clients({ bufnr = buf }) > 0) and found or nil
end

---Calls `done` once the condition holds, the time is up or the buffer is unloaded.
---@param buf integer
---@param limit_ms integer
---@param condition fun(): boolean
---@param done fun()
local function await(buf, limit_ms, condition, done)
  if limit_ms <= 0 or not api.nvim_buf_is_loaded(buf) or condition() then
    return done()
  end
  vim.defer_fn(function()
    await(buf, limit_ms - POLL_MS, condition, done)
  end, POLL_MS)
end

---@param buf integer
---@param limit_ms integer
---@param done fun()
local function await_report(buf, limit_ms, done)
  if #clients({ bufnr = buf }) == 0 then
    return done()
  end
  -- Neovim asks a server that does not push its diagnostics only about buffers that are on screen.
  for _, client in ipairs(clients({ bufnr = buf, method = "textDocument/diagnostic" })) do
    client:request("textDocument/diagnostic", { textDocument = { uri = vim.uri_from_bufnr(buf) } }, nil, buf)
  end
  await(buf, limit_ms, function()
    local last = reports[buf]
    if not last or last.tick ~= api.nvim_buf_get_changedtick(buf) then
      return false
    end
    local is_doubtful = hidden_buffers.is_held(buf) and #vim.diagnostic.get(buf) == 0
    return vim.uv.now() - last.at >= (is_doubtful and EMPTY_SETTLE_MS or SETTLE_MS)
  end, done)
end

---@param filetype string
---@return boolean
local function has_known_server(filetype)
  local running = vim.iter(clients({})):map(function(client)
    return client.config
  end)
  -- Before Neovim 0.12, only the servers that are running can be listed.
  local enabled = package.loaded["vim.lsp"] and vim.lsp.get_configs and vim.lsp.get_configs({ enabled = true }) or {}
  return vim.iter(vim.list_extend(running:totable(), enabled)):any(function(config)
    return vim.list_contains(config.filetypes or {}, filetype)
  end)
end

---Waits for the servers of a file that was just loaded to attach, to start and to report.
---@param buf integer
---@param done fun()
local function await_first_report(buf, done)
  ---@return boolean
  local function is_attached()
    return not package.loaded["vim.lsp"] or #clients({ bufnr = buf, _uninitialized = true }) > 0
  end
  ---@return boolean
  local function have_started()
    return #clients({ bufnr = buf, _uninitialized = true }) == #clients({ bufnr = buf })
  end
  local running = clients({})
  await(buf, has_known_server(vim.bo[buf].filetype) and KNOWN_SERVER_ATTACH_MS or ATTACH_MS, is_attached, function()
    await(buf, START_MS, have_started, function()
      local were_running = vim.iter(clients({ bufnr = buf })):all(function(client)
        return vim.list_contains(running, client)
      end)
      await_report(buf, were_running and REPORT_MS or FIRST_REPORT_MS, done)
    end)
  end)
end

---@param params { path: string, fresh: boolean, load: boolean? }
---@param reply fun(diagnostics: vantage.Diagnostic[]?)
function M.report(params, reply)
  if not buffers.find(params.path) and not (params.load and vim.fn.filereadable(params.path) == 1) then
    return reply(nil)
  end
  local buf, release = hidden_buffers.hold(params.path)
  local function finish()
    local found = collect(buf)
    release()
    reply(found)
  end
  if params.load and hidden_buffers.is_held(buf) then
    await_first_report(buf, finish)
  elseif params.fresh then
    await_report(buf, REPORT_MS, finish)
  else
    finish()
  end
end

return M
