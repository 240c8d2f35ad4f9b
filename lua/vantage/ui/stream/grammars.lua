-- Loads tree-sitter's queries one at a time. Each takes several milliseconds, and the first parse needs six of them.
local M = {}

local QUERIES = { "injections", "highlights" }

local loaded_counts = {} ---@type table<string, integer?> How many of `QUERIES` are loaded, by the name of the language.
local languages = {} ---@type table<string, string|false?>

---@param name string The name of a language or a filetype, as a code fence gives it.
---@return string? language Nil if it has no parser.
function M.language(name)
  if languages[name] == nil then
    languages[name] = vim.iter({ name, vim.treesitter.language.get_lang(name) }):find(function(language)
      local ok, is_added = pcall(vim.treesitter.language.add, language)
      return ok and is_added == true
    end) or false
  end
  return languages[name] or nil
end

---@param name string
---@param query string
local function load(name, query)
  local language = M.language(name)
  if language then
    vim.treesitter.query.get(language, query)
  end
end

---Loads the next query that a parse of Markdown needs.
---@param code_language string? The language of a code block in the text.
---@return boolean was_missing False if all queries were loaded already.
function M.load_next(code_language)
  for _, name in ipairs({ "markdown", "markdown_inline", code_language }) do
    local count = loaded_counts[name] or 0
    if count < #QUERIES then
      loaded_counts[name] = count + 1
      -- A query that does not match its parser fails again in the parse, which then leaves the text without colours.
      pcall(load, name, QUERIES[count + 1])
      return true
    end
  end
  return false
end

return M
