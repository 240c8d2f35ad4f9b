-- Reports a file's errors and warnings to the model that has just changed the file.
local buffers = require("vantage.editor.buffers")

local api = vim.api
local M = {}

local TIMEOUT_MS = 1000
---The wait after each update. Language servers often send an empty or partial list just before the full one.
local SETTLE_MS = 60

---@alias vantage.Diagnostic { line: integer, severity: "error"|"warning", message: string }

---@param buf integer
---@return vantage.Diagnostic[]
local function collect(buf)
  local severity = vim.diagnostic.severity
  return vim.tbl_map(function(diagnostic)
    local level = diagnostic.severity == severity.ERROR and "error" or "warning"
    return { line = diagnostic.lnum + 1, severity = level, message = diagnostic.message }
  end, vim.diagnostic.get(buf, { severity = { min = severity.WARN } }))
end

---@param buf integer
---@param done fun()
local function await_server(buf, done)
  local timer = assert(vim.uv.new_timer())
  local deadline = vim.uv.now() + TIMEOUT_MS
  local autocmd ---@type integer
  local finish = vim.schedule_wrap(function()
    if not timer:is_closing() then
      timer:close()
      pcall(api.nvim_del_autocmd, autocmd) -- The autocommand is gone if its buffer was wiped.
      done()
    end
  end)
  timer:start(TIMEOUT_MS, 0, finish)
  autocmd = api.nvim_create_autocmd("DiagnosticChanged", {
    buffer = buf,
    callback = function()
      timer:start(math.max(0, math.min(SETTLE_MS, deadline - vim.uv.now())), 0, finish)
    end,
  })
end

---@param params { path: string, fresh: boolean }
---@param reply fun(diagnostics: vantage.Diagnostic[]?)
function M.report(params, reply)
  local buf = buffers.find(params.path)
  if not buf then
    return reply(nil)
  elseif not package.loaded["vim.lsp"] or #vim.lsp.get_clients({ bufnr = buf }) == 0 then
    local found = package.loaded["vim.diagnostic"] and collect(buf) or {}
    return reply(#found > 0 and found or nil)
  elseif not params.fresh then
    return reply(collect(buf))
  end
  await_server(buf, function()
    reply(api.nvim_buf_is_loaded(buf) and collect(buf) or nil)
  end)
end

return M
