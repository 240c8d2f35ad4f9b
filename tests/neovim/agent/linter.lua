-- Enables a language server for text files. Each line that starts with "bad" is an error, and each line that starts with
-- "def" is a symbol. Like pylsp, the server cannot search the workspace. With `vim.g.pulls`, it reports only on request.
local texts = {}

local function lines_with(uri, start)
  local found = {}
  for index, line in ipairs(vim.split(texts[uri], "\n")) do
    local at = { line = index - 1, character = 0 }
    found[#found + 1] = vim.startswith(line, start) and { text = line, range = { start = at, ["end"] = at } } or nil
  end
  return found
end

local function errors(uri)
  return vim.tbl_map(function(line)
    return { range = line.range, severity = 1, message = line.text }
  end, lines_with(uri, "bad"))
end

local answers = {
  initialize = function()
    local pulls = vim.g.pulls and { interFileDependencies = false, workspaceDiagnostics = false } or nil
    return { capabilities = { textDocumentSync = 1, documentSymbolProvider = true, diagnosticProvider = pulls } }
  end,
  ["textDocument/diagnostic"] = function(params)
    return { kind = "full", items = errors(params.textDocument.uri) }
  end,
  ["textDocument/documentSymbol"] = function(params)
    return vim.tbl_map(function(line)
      local location = { uri = params.textDocument.uri, range = line.range }
      return { name = line.text, kind = 12, containerName = vim.NIL, location = location }
    end, lines_with(params.textDocument.uri, "def"))
  end,
}

local function serve(dispatchers)
  return {
    request = function(method, params, respond)
      vim.schedule_wrap(respond)(nil, answers[method] and answers[method](params))
      return true, 1
    end,
    notify = function(method, params)
      if method == "textDocument/didOpen" or method == "textDocument/didChange" then
        local uri = params.textDocument.uri
        texts[uri] = params.textDocument.text or params.contentChanges[1].text
        if not vim.g.pulls then
          local report = { uri = uri, diagnostics = errors(uri) }
          vim.schedule_wrap(dispatchers.notification)("textDocument/publishDiagnostics", report)
        end
      end
      return true
    end,
    is_closing = function()
      return false
    end,
    terminate = function() end,
  }
end

vim.lsp.config("linter", { cmd = serve, filetypes = { "text" }, flags = { debounce_text_changes = 0 } })
vim.lsp.enable("linter")
