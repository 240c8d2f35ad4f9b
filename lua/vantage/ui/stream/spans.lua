-- Finds the highlights of a piece of Markdown or code with tree-sitter, without using a buffer.
local M = {}

---A longer line is not highlighted, as with 'synmaxcol'.
local MAX_LINE_BYTES = 2000

---@class vantage.Span
---@field from integer
---@field to integer
---@field group string
---@field priority integer
---@field conceal string?

---The markup that is concealed. Brackets stay visible: `list[i]` is seldom a link, and a real link's target should be
---seen.
local HIDDEN = { code_span_delimiter = true, emphasis_delimiter = true, fenced_code_block_delimiter = true }

---@param root_language string
---@param lines string[]
---@param first integer
---@param last integer
---@return table<integer, vantage.Span[]>
local function capture(root_language, lines, first, last)
  local source = table.concat(lines, "\n"):gsub("%z", " ") .. "\n"
  local spans = {}
  local parser = vim.treesitter.get_string_parser(source, root_language)
  parser:parse({ first - 1, last })
  parser:for_each_tree(function(tree, layer)
    local language = layer:lang()
    local query = vim.treesitter.query.get(language, "highlights")
    if not query then
      return
    end
    for id, node, metadata in query:iter_captures(tree:root(), source, first - 1, last) do
      local name = query.captures[id]
      local kind = node:type()
      if not (name:find("^_") or name == "spell" or name == "nospell" or kind == "fenced_code_block") then
        local own = metadata[id] or {}
        local top, from, bottom, to = node:range()
        local priority = tonumber(metadata.priority or own.priority) or vim.hl.priorities.treesitter
        for number = math.max(top + 1, first), math.min(bottom + 1, last) do
          local row = spans[number] or {}
          spans[number] = row
          row[#row + 1] = {
            from = number == top + 1 and from or 0,
            to = number == bottom + 1 and to or #lines[number],
            group = "@" .. name .. "." .. language,
            -- Of two captures that overlap, the later wins.
            priority = priority + #row,
            conceal = HIDDEN[kind] and "" or nil,
          }
        end
      end
    end
  end)
  return spans
end

---@param language string
---@param lines string[] In Markdown, the first line must not be `---`, which would begin front matter.
---@param first integer
---@param last integer
---@return table<integer, vantage.Span[]> spans The spans of each line from `first` to `last`.
function M.of(language, lines, first, last)
  local bounded = vim.tbl_map(function(line)
    return #line <= MAX_LINE_BYTES and line or ""
  end, lines)
  -- If a parser is missing or does not match its queries, the text is shown without colours.
  local ok, spans = pcall(capture, language, bounded, first, last)
  return ok and spans or {}
end

return M
