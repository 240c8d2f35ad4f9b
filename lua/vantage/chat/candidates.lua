-- Finds completions for `@`, `@{`, `#` and `/` as LSP items. The chat's own menu, nvim-cmp and blink.cmp all use them.
local catalog = require("vantage.actions.catalog")
local client = require("vantage.daemon.client")
local input = require("vantage.prompts.input")

local M = {}

M.TRIGGERS = { "@", "#", "/", "{" }

---Whether the source for nvim-cmp or blink.cmp is loaded. The chat then shows no menu of its own.
M.has_plugin = false

---These values are copied from `lsp.CompletionItemKind`, because reading that would load all of `vim.lsp`.
local FUNCTION, VARIABLE, MODULE, KEYWORD, FILE, REFERENCE = 3, 6, 9, 14, 17, 18

---@alias vantage.Offer fun(label: string, kind: integer, about: string?)

---@return boolean
function M.is_available()
  return vim.b.vantage_prompt_buffer == true or vim.b.vantage_composition == true
end

---@param before string The line up to the cursor.
---@return string? word The word that is being typed, if it can be completed.
function M.word(before)
  local word = before:match("%S*$")
  return word:match("^@[^{]*$")
    or word:match("^/[%w_.:-]*$")
    or vim.b.vantage_chat_input and (word:match("^#%a*$") or word:match("^@{[^{}]*$") or before:match("^/%w[%w_.:/-]*$"))
    or nil
end

---@param row integer From 0.
---@param before string The line up to the cursor. Columns are counted in bytes.
---@param done fun(items: lsp.CompletionItem[])
---@return fun() cancel
function M.complete(row, before, done)
  local word = M.word(before) or ""
  local items = {}
  ---@type vantage.Offer
  local function offer(label, kind, about)
    local range = { start = { line = row, character = #before - #word }, ["end"] = { line = row, character = #before } }
    local item = { label = label, kind = kind, documentation = about, textEdit = { newText = label, range = range } }
    item.sortText = ("%04d"):format(#items)
    table.insert(items, item)
  end

  if word:find("^@{") then
    return catalog.words(require("vantage.chat").current(), function(words)
      for _, group in ipairs(words.tool_groups) do
        offer("@{" .. group.name .. "}", MODULE, group.description)
      end
      done(items)
    end)
  elseif word:find("^@") then
    local query = vim.tbl_extend("error", input.place(0), { q = word:sub(2), symbols = "true" })
    return client.request({ method = "GET", path = "/v1/files", query = query }, function(problem, files)
      for _, path in ipairs(problem and {} or files.items) do
        offer("@" .. path, FILE)
      end
      for _, symbol in ipairs(not problem and files.symbols or {}) do
        offer("@" .. symbol.name, FUNCTION, ("%s:%d"):format(symbol.path, symbol.line))
        items[#items].textEdit.newText = ("@%s lines %d-%d"):format(symbol.path, symbol.first_line, symbol.last_line)
      end
      done(items)
    end)
  elseif word:find("^/") then
    local prefix = word:match("^/skill:") or "/"
    if vim.b.vantage_chat_input and row == 0 and before == word and prefix == "/" then
      local own = require("vantage.chat.slash").commands
      for name, command in vim.spairs(own) do
        offer("/" .. name, KEYWORD, command.about)
      end
      return catalog.words(require("vantage.chat").current(), function(words)
        for _, command in ipairs(words.commands) do
          if not own[command.name] then
            offer("/" .. command.name, REFERENCE, command.description)
          end
        end
        done(items)
      end)
    end
    return client.request({ method = "GET", path = "/v1/skills", query = input.place(0) }, function(problem, skills)
      for _, skill in ipairs(problem and {} or skills.items) do
        offer(prefix .. skill.name, REFERENCE, skill.description)
      end
      done(items)
    end)
  elseif word:find("^#") then
    for name, variable in vim.spairs(require("vantage.chat.mentions").variables) do
      offer("#" .. name, VARIABLE, variable.about)
    end
  end
  done(items)
  return function() end
end

return M
