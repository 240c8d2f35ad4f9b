-- Attaches a language server, in process, for which each line that starts with "bad" is an error.
local function publish(dispatchers, uri, text)
  local diagnostics = {}
  for index, line in ipairs(vim.split(text, "\n")) do
    local at = { line = index - 1, character = 0 }
    if vim.startswith(line, "bad") then
      table.insert(diagnostics, { range = { start = at, ["end"] = at }, severity = 1, message = line })
    end
  end
  vim.schedule(function()
    dispatchers.notification("textDocument/publishDiagnostics", { uri = uri, diagnostics = diagnostics })
  end)
end

local function serve(dispatchers)
  return {
    request = function(method, _, respond)
      respond(
        nil,
        method == "initialize"
            and { capabilities = { textDocumentSync = { openClose = true, change = 1, save = true } } }
          or nil
      )
      return true, 1
    end,
    notify = function(method, params)
      vim.g.saves = (vim.g.saves or 0) + (method == "textDocument/didSave" and 1 or 0)
      if method == "textDocument/didOpen" or method == "textDocument/didChange" then
        publish(dispatchers, params.textDocument.uri, params.textDocument.text or params.contentChanges[1].text)
      end
      return true
    end,
    is_closing = function()
      return false
    end,
    terminate = function() end,
  }
end

vim.lsp.start({ name = "bad-lines", cmd = serve })
