-- Helpers for chunks: pieces of highlighted text in borders, bars and one-line rows.
local M = {}

---@alias vantage.Chunk [string, string] Text and its highlight group.

---@param text string
---@param cells integer
---@return string text The text, or as much of its start as fits before an ellipsis.
function M.cut(text, cells)
  if vim.api.nvim_strwidth(text) <= cells then
    return text
  end
  local count = math.max(cells - 1, 0)
  while vim.api.nvim_strwidth(vim.fn.strcharpart(text, 0, count)) >= cells and count > 0 do
    count = count - 1
  end
  return vim.fn.strcharpart(text, 0, count) .. "…"
end

---@param text string
---@param cells? integer
---@return string line One line with no control characters, cut to `cells`.
function M.line(text, cells)
  text = vim.trim(text:gsub("[%z\1-\32\127]+", " "))
  return cells and M.cut(text, cells) or text
end

---@param line string A line of code or of a program's output.
---@return string line Tabs are spaces, and other control characters are spelled out, so that its width is known.
function M.printable(line)
  return (
    line:gsub("\t", "    "):gsub("[%z\1-\31\127]", function(character)
      return "^" .. string.char((character:byte() + 64) % 128)
    end)
  )
end

---@param widths integer[]
---@param cells integer
---@return integer limit The largest width to which the widest items must be cut, so that all of them fit in `cells`.
function M.width_limit(widths, cells)
  local sorted = vim.list_slice(widths)
  table.sort(sorted)
  for index, width in ipairs(sorted) do
    local share = math.floor(cells / (#sorted - index + 1))
    if width > share then
      return math.max(share, 1)
    end
    cells = cells - width
  end
  return sorted[#sorted] or 1
end

---@param chunks vantage.Chunk[]
---@param cells integer
---@return vantage.Chunk[] chunks The widest chunks are cut, so that all of them fit in `cells`.
function M.fit(chunks, cells)
  local widths = {}
  for index, chunk in ipairs(chunks) do
    widths[index] = vim.api.nvim_strwidth(chunk[1])
  end
  local limit = M.width_limit(widths, cells)
  local fitted = {}
  for index, chunk in ipairs(chunks) do
    fitted[index] = widths[index] > limit and { M.cut(chunk[1], limit), chunk[2] } or chunk
  end
  return fitted
end

---@param chunks vantage.Chunk[]
---@return string
function M.text(chunks)
  local texts = {}
  for index, chunk in ipairs(chunks) do
    texts[index] = chunk[1]
  end
  return table.concat(texts)
end

---@param chunks vantage.Chunk[]
---@return string format A value for 'statusline' or 'winbar', with the text escaped.
function M.bar(chunks)
  return table.concat(vim.tbl_map(function(chunk)
    return ("%%#%s#%s%%*"):format(chunk[2], (chunk[1]:gsub("%%", "%%%%")))
  end, chunks))
end

return M
