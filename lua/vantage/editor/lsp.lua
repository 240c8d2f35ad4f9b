-- Forwards the model's `lsp` tool calls to a language server.
local buffers = require("vantage.editor.buffers")
local hidden_buffers = require("vantage.editor.hidden_buffers")
local locations = require("vantage.editor.locations")

local api = vim.api
local M = {}

local ATTACH_MS = 5000
local POLL_MS = 50
local FILE_SYMBOLS = "textDocument/documentSymbol"
local WORKSPACE_SYMBOLS = "workspace/symbol"

---@class vantage.LspQuery
---@field action "definition"|"references"|"hover"|"symbols"|"rename"
---@field path string
---@field line integer
---@field column integer
---@field text? string

---@alias vantage.Encoding "utf-8"|"utf-16"|"utf-32"

---Waits for a server that supports one of the methods. It may still be starting if the file was just loaded.
---@param buf integer
---@param methods string[] The preferred method comes first.
---@param wait_ms integer
---@param done fun(client: vim.lsp.Client?, method: string)
local function await_client(buf, methods, wait_ms, done)
  for _, method in ipairs(api.nvim_buf_is_loaded(buf) and methods or {}) do
    local client = vim.lsp.get_clients({ bufnr = buf, method = method })[1]
    if client then
      return done(client, method)
    end
  end
  if wait_ms <= 0 then
    return done(nil, methods[1])
  end
  vim.defer_fn(function()
    await_client(buf, methods, wait_ms - POLL_MS, done)
  end, POLL_MS)
end

---@param path string
---@param edits lsp.TextEdit[]
---@param encoding vantage.Encoding
---@return table file_edits The edits with byte columns, each with the text that it replaces.
local function file_edits(path, edits, encoding)
  local buf = buffers.find(path)
  local lines = buf and api.nvim_buf_get_lines(buf, 0, -1, false) or vim.fn.readfile(path)
  ---@param position lsp.Position
  ---@return [integer, integer]
  local function in_bytes(position)
    local line = math.min(position.line, #lines) + 1
    return { line, vim.str_byteindex(lines[line] or "", encoding, position.character, false) }
  end
  local converted = vim.tbl_map(function(edit)
    local from = in_bytes(edit.range.start)
    local to = in_bytes(edit.range["end"])
    local old = vim.list_slice(lines, from[1], to[1] - 1)
    table.insert(old, (lines[to[1]] or ""):sub(1, to[2]))
    old[1] = old[1]:sub(from[2] + 1)
    return { start = from, ["end"] = to, old = table.concat(old, "\n"), new = (edit.newText:gsub("\r\n", "\n")) }
  end, edits)
  return { path = path, edits = converted }
end

---@param edit lsp.WorkspaceEdit
---@param encoding vantage.Encoding
---@return table[]
local function workspace_edits(edit, encoding)
  local by_uri = not edit.documentChanges and edit.changes or {}
  for _, change in ipairs(edit.documentChanges or {}) do
    if change.kind then
      error("This rename would also create, move or delete files. Make it with the other tools.", 0)
    end
    by_uri[change.textDocument.uri] = vim.list_extend(by_uri[change.textDocument.uri] or {}, change.edits)
  end
  local files = {}
  for uri, edits in vim.spairs(by_uri) do
    table.insert(files, file_edits(vim.uri_to_fname(uri), edits, encoding))
  end
  return files
end

---Removes each `null` field. pylsp sends them, and Neovim's own functions fail on them.
---@param value any
---@return any
local function without_nulls(value)
  for key, field in pairs(type(value) == "table" and value or {}) do
    if field == vim.NIL then
      value[key] = nil
    else
      without_nulls(field)
    end
  end
  return value
end

---@param result any
---@param name string? Only the symbols whose names have this text are kept.
---@param buf integer
---@param encoding vantage.Encoding
---@return vantage.Location[]
local function symbols(result, name, buf, encoding)
  local all = locations.of(vim.lsp.util.symbols_to_items(result, buf, encoding))
  return vim.tbl_filter(function(symbol)
    return not name or symbol.text:lower():find(name:lower(), 1, true) ~= nil
  end, all)
end

---@param query vantage.LspQuery
---@param method string
---@param result any
---@param buf integer
---@param encoding vantage.Encoding
---@return table[]
local function translate(query, method, result, buf, encoding)
  local util = vim.lsp.util
  if query.action == "rename" then
    return workspace_edits(result, encoding)
  elseif query.action == "hover" then
    local text = table.concat(util.convert_input_to_markdown_lines(result.contents), "\n")
    return { { path = query.path, line = query.line, text = text } }
  elseif query.action == "symbols" then
    return symbols(result, method == FILE_SYMBOLS and query.text or nil, buf, encoding)
  end
  return locations.of(util.locations_to_items(vim.islist(result) and result or { result }, encoding))
end

---@param query vantage.LspQuery
---@return string[]
local function methods_of(query)
  if query.action == "symbols" then
    -- A server that cannot search the workspace, such as pylsp, is asked about the file.
    return query.text and { WORKSPACE_SYMBOLS, FILE_SYMBOLS } or { FILE_SYMBOLS }
  end
  return { "textDocument/" .. query.action }
end

---@param query vantage.LspQuery
---@param method string
---@param buf integer
---@param encoding vantage.Encoding
---@return table
local function params_of(query, method, buf, encoding)
  local document = { uri = vim.uri_from_bufnr(buf) }
  if query.action == "symbols" then
    return method == WORKSPACE_SYMBOLS and { query = query.text } or { textDocument = document }
  end
  local line = api.nvim_buf_get_lines(buf, query.line - 1, query.line, false)[1] or ""
  return {
    textDocument = document,
    position = { line = query.line - 1, character = vim.str_utfindex(line, encoding, query.column, false) },
    context = query.action == "references" and { includeDeclaration = true } or nil,
    newName = query.text,
  }
end

---@param query vantage.LspQuery
---@param buf integer
---@param reply fun(result: table[])
---@param fail fun(message: string)
local function ask(query, buf, reply, fail)
  await_client(buf, methods_of(query), package.loaded["vim.lsp"] and ATTACH_MS or 0, function(client, method)
    if not client then
      return fail("No language server in the editor supports that request for this file.")
    end
    local encoding = client.offset_encoding
    local sent = client:request(method, params_of(query, method, buf, encoding), function(refusal, result)
      if refusal then
        return fail("The language server says: " .. refusal.message)
      elseif result == nil then
        return reply({})
      end
      local understood, answer = pcall(translate, query, method, without_nulls(result), buf, encoding)
      if understood then
        reply(answer)
      else
        fail(tostring(answer))
      end
    end, buf)
    if not sent then
      fail("The language server has stopped.")
    end
  end)
end

---@param query vantage.LspQuery
---@param reply fun(result: table[])
---@param fail fun(message: string)
function M.ask(query, reply, fail)
  local buf, release = hidden_buffers.hold(query.path)
  ask(query, buf, function(result)
    release()
    reply(result)
  end, function(message)
    release()
    fail(message)
  end)
end

return M
