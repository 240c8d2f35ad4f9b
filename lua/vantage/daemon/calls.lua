-- What the daemon may ask of this editor.
local M = {}

---@alias vantage.Call { id: integer, method: string, params: any }

local CHANGING = { splice = true, follow = true }
local RETRY_MS = 10

---@type table<string, fun(params: any, reply: fun(result: any))>
local handlers = {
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
    require("vantage.editor.disk").follow(params)
    reply(nil)
  end,
}

---@param call vantage.Call
---@param send fun(frame: table) Runs once, at once or later.
function M.answer(call, send)
  -- An autocommand that waits, like a formatter's, lets calls in. It expects its buffer to stay, and mutes events.
  if CHANGING[call.method] and vim.fn.state("x") ~= "" then
    vim.defer_fn(function()
      M.answer(call, send)
    end, RETRY_MS)
    return
  end
  local ok, failure = false, "This editor does not know " .. call.method ---@type boolean, any
  if handlers[call.method] then
    ok, failure = pcall(handlers[call.method], call.params, function(result)
      send({ type = "reply", id = call.id, result = result })
    end)
  end
  if not ok then
    send({ type = "reply", id = call.id, error = tostring(failure) })
  end
end

return M
