-- The `/skill` candidates that the completion sources share, as LSP items.
local client = require("vantage.daemon.client")
local input = require("vantage.ui.input")

local M = {}

---@return boolean
function M.is_available()
  return vim.b.vantage_prompt_buffer == true or vim.b.vantage_composition == true
end

---@param row integer From 0.
---@param before string The line up to the cursor. Columns count its bytes.
---@param done fun(items: lsp.CompletionItem[])
---@return fun() cancel
function M.complete(row, before, done)
  local start, prefix = (" " .. before):match("%s()(/[%w_.:-]*)$")
  if not start then
    done({})
    return function() end
  end
  prefix = prefix:match("^/skill:") or "/"
  local range = { start = { line = row, character = start - 2 }, ["end"] = { line = row, character = #before } }
  return client.request({ method = "GET", path = "/v1/skills", query = input.place(0) }, function(problem, skills)
    done(vim.tbl_map(function(skill)
      return {
        label = prefix .. skill.name,
        kind = vim.lsp.protocol.CompletionItemKind.Reference,
        documentation = skill.description,
        textEdit = { newText = prefix .. skill.name, range = vim.deepcopy(range) },
      }
    end, problem and {} or skills.items))
  end)
end

return M
