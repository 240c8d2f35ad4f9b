-- Helpers for chunks: pieces of highlighted text in borders, bars and one-line rows.
local M = {}

---@alias vantage.Chunk [string, string] Text and its highlight group.

---@param text string
---@param cells? integer
---@return string line One line with no control characters, cut to `cells`.
function M.line(text, cells)
  text = vim.trim(text:gsub("[%z\1-\32\127]+", " "))
  if not cells or vim.api.nvim_strwidth(text) <= cells then
    return text
  end
  local count = math.max(cells - 1, 0)
  while vim.api.nvim_strwidth(vim.fn.strcharpart(text, 0, count)) >= cells and count > 0 do
    count = count - 1
  end
  return vim.fn.strcharpart(text, 0, count) .. "…"
end

---@param chunks vantage.Chunk[]
---@return string
function M.text(chunks)
  return table.concat(vim.tbl_map(function(chunk)
    return chunk[1]
  end, chunks))
end

---@param chunks vantage.Chunk[]
---@return string format A value for 'statusline' or 'winbar', with the text escaped.
function M.bar(chunks)
  return table.concat(vim.tbl_map(function(chunk)
    return ("%%#%s#%s%%*"):format(chunk[2], (chunk[1]:gsub("%%", "%%%%")))
  end, chunks))
end

return M
