-- Answers the calls that the daemon makes to this Neovim.
local M = {}

---@alias vantage.Call { id: integer, method: string, params: any }

local CHANGES_BUFFERS = { splice = true, follow = true, save = true }
local RETRY_MS = 10

---By method. A feature adds a handler for each call that it can cause.
---@type table<string, fun(params: any, reply: fun(result: any), fail: fun(message: string))>
M.handlers = {
  buffer_text = function(params, reply)
    reply(require("vantage.editor.unsaved").text(params))
  end,
  buffer_state = function(params, reply)
    reply(require("vantage.editor.journal").state(params))
  end,
  splice = function(params, reply)
    reply(require("vantage.editor.splice").apply(params))
  end,
  diagnostics = function(params, reply)
    require("vantage.editor.diagnostics").report(params, reply)
  end,
  follow = function(params, reply)
    require("vantage.editor.disk").follow(params, reply)
  end,
  save = function(params, reply)
    require("vantage.editor.buffers").save(params.paths)
    reply(true)
  end,
  workspace = function(_, reply)
    reply(require("vantage.editor.buffers").open_files())
  end,
  selection = function(_, reply)
    reply(require("vantage.editor.selection").current())
  end,
  all_diagnostics = function(params, reply)
    reply(require("vantage.editor.locations").diagnostics(params.path))
  end,
  show_locations = function(params, reply)
    require("vantage.editor.locations").show(params.title, params.items)
    reply(true)
  end,
  lsp = function(params, reply, fail)
    require("vantage.editor.lsp").ask(params, reply, fail)
  end,
  run_tool = function(params, reply, fail)
    require("vantage.daemon.lua_tools").run(params, reply, fail)
  end,
}

---@param call vantage.Call
---@param send fun(frame: table) Runs exactly once, now or later.
function M.answer(call, send)
  -- A call can arrive while an autocommand waits, for example for a formatter. Changes are postponed, because that
  -- autocommand expects its buffer not to change, and may have muted events.
  if CHANGES_BUFFERS[call.method] and vim.fn.state("x") ~= "" then
    vim.defer_fn(function()
      M.answer(call, send)
    end, RETRY_MS)
    return
  end
  local function reply(result)
    send({ type = "reply", id = call.id, result = result })
  end
  local function fail(message)
    send({ type = "reply", id = call.id, error = tostring(message) })
  end
  local handler = M.handlers[call.method]
  if not handler then
    return fail("This editor cannot answer the call " .. call.method)
  end
  local ok, failure = pcall(handler, call.params, reply, fail)
  if not ok then
    fail(failure)
  end
end

return M
