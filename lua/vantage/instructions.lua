-- Constructors for the built-in instructions of an action. The daemon writes their text.
local M = {}

---@param opts? { show_line_numbers?: boolean }
---@return vantage.Instruction
function M.current_context(opts)
  return vim.tbl_extend("keep", { name = "current_context" }, opts or {})
end

---@param opts? { show_line_numbers?: boolean, include_cursor?: boolean }
---@return vantage.Instruction
function M.current_buffer(opts)
  return vim.tbl_extend("keep", { name = "current_buffer" }, opts or {})
end

---@return vantage.Instruction
function M.visible_buffers()
  return { name = "visible_buffers" }
end

---@return vantage.Instruction
function M.verbatim()
  return { name = "verbatim" }
end

return M
