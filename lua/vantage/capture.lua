-- Functions for an action's `capture`, which finds the lines that it is about when none are selected.
local M = {}

---For languages with no `textobjects` query: how grammars name these nodes.
local NODE_WORDS = {
  ["@function.outer"] = { "function", "method", "constructor", "arrow_function", "function_expression" },
  ["@class.outer"] = { "class", "struct", "enum", "interface", "trait", "impl", "type" },
}
local DEFINING = { "_definition", "_declaration", "_item" }
---With no body, such a node only mentions something.
local NAMING = { "", "_specifier" }

---@param node TSNode
---@param last? TSNode Where it ends, if not with `node`.
---@return [integer, integer]
local function lines_of(node, last)
  local row, column = (last or node):end_()
  return { node:start() + 1, column == 0 and row or row + 1 }
end

---@param query vim.treesitter.Query
---@param root TSNode
---@param ctx vantage.ActionContext
---@param objects string[]
---@return [integer, integer]? lines Of the smallest that holds the cursor.
local function by_query(query, root, ctx, objects)
  local line, best = ctx.cursor[1], nil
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
  local kind, has_body = node:type(), #node:field("body") > 0
  for _, object in ipairs(objects) do
    for _, word in ipairs(NODE_WORDS[object] or {}) do
      local ending = kind:match("^" .. word .. "(.*)$")
      if vim.list_contains(DEFINING, ending) or has_body and vim.list_contains(NAMING, ending) then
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

---Finds the innermost of these around the cursor, if the buffer has a parser.
---@param objects string|string[] Captures of a `textobjects` query such as `@function.outer`, or types of node.
---@return fun(ctx: vantage.ActionContext): [integer, integer]?
function M.treesitter(objects)
  local wanted = type(objects) == "string" and { objects } or objects --[[@as string[] ]]
  return function(ctx)
    local parser = vim.treesitter.get_parser(ctx.buf, nil, { error = false })
    if not parser then
      return nil
    end
    local root, query = parser:parse()[1]:root(), vim.treesitter.query.get(parser:lang(), "textobjects")
    return query and by_query(query, root, ctx, wanted) or by_type(root, ctx, wanted)
  end
end

return M
