-- Functions for an action's `capture` option, which finds the lines to work on when none are selected.
local M = {}

---The words that grammars use for these nodes. They serve languages that have no `textobjects` query.
local NODE_WORDS = {
  ["@function.outer"] = { "function", "method", "constructor", "arrow_function", "function_expression" },
  ["@class.outer"] = { "class", "struct", "enum", "interface", "trait", "impl", "type" },
}
local DEFINITION_SUFFIXES = { "_definition", "_declaration", "_item" }
---A node with one of these suffixes is a definition only if it has a body.
local BODY_SUFFIXES = { "", "_specifier" }

---@param node TSNode
---@param last? TSNode The last node of the range, if that is not `node`.
---@return [integer, integer]
local function lines_of(node, last)
  local row, column = (last or node):end_()
  return { node:start() + 1, column == 0 and row or row + 1 }
end

---@param query vim.treesitter.Query
---@param root TSNode
---@param ctx vantage.ActionContext
---@param objects string[]
---@return [integer, integer]? lines The lines of the smallest match that holds the cursor.
local function by_query(query, root, ctx, objects)
  local line = ctx.cursor[1]
  local best
  for _, match in query:iter_matches(root, ctx.buf, line - 1, line) do
    for id, nodes in pairs(match) do
      local found = vim.list_contains(objects, "@" .. query.captures[id]) and lines_of(nodes[1], nodes[#nodes])
      if found and found[1] <= line and line <= found[2] and (not best or found[2] - found[1] < best[2] - best[1]) then
        best = found
      end
    end
  end
  return best
end

---@param node TSNode
---@param objects string[]
---@return boolean
local function is_one_of(node, objects)
  local kind = node:type()
  local has_body = #node:field("body") > 0
  for _, object in ipairs(objects) do
    for _, word in ipairs(NODE_WORDS[object] or {}) do
      local ending = kind:match("^" .. word .. "(.*)$")
      if vim.list_contains(DEFINITION_SUFFIXES, ending) or has_body and vim.list_contains(BODY_SUFFIXES, ending) then
        return true
      end
    end
  end
  return vim.list_contains(objects, kind)
end

---@param root TSNode
---@param ctx vantage.ActionContext
---@param objects string[]
---@return [integer, integer]?
local function by_type(root, ctx, objects)
  local row = ctx.cursor[1] - 1
  local text = vim.api.nvim_buf_get_lines(ctx.buf, row, row + 1, false)[1] or ""
  local column = math.max(ctx.cursor[2], #text:match("^%s*"))
  local node = root:named_descendant_for_range(row, column, row, column)
  while node and not is_one_of(node, objects) do
    node = node:parent()
  end
  return node and lines_of(node)
end

---Returns a `capture` that finds the innermost of `objects` around the cursor. The buffer needs a parser.
---@param objects string|string[] Node types, or captures of a `textobjects` query such as `@function.outer`.
---@return fun(ctx: vantage.ActionContext): [integer, integer]?
function M.treesitter(objects)
  local wanted = type(objects) == "string" and { objects } or objects --[[@as string[] ]]
  return function(ctx)
    local parser = vim.treesitter.get_parser(ctx.buf, nil, { error = false })
    if not parser then
      return nil
    end
    local root = parser:parse()[1]:root()
    local query = vim.treesitter.query.get(parser:lang(), "textobjects")
    return query and by_query(query, root, ctx, wanted) or by_type(root, ctx, wanted)
  end
end

return M
