-- The floor in Neovim. It appends the text that floor.rs relays to a buffer, and highlights the Markdown in it.
local api = vim.api
local uv = vim.uv

---Text is gathered as in lua/vantage/ui/stream/document.lua. With a `GATHER_MS` of 0, each delta is written at once.
local GATHER_MS = 7

local M = { plugins = {} }

local namespace = api.nvim_create_namespace("floor")
local pipe = assert(uv.new_pipe())
local timer = assert(uv.new_timer())
local address ---@type string
local buf ---@type integer
local win ---@type integer
local unfinished_line = ""
local pending = {} ---@type string[] The deltas that are not in the buffer yet. They keep their JSON escapes.
local highlighted_rows = 0
local written_at = 0

---Highlights each finished block on the screen once. `vim.treesitter.start` would parse the buffer after every write.
local function highlight()
  local first = math.max(highlighted_rows, vim.fn.line("w0", win) - 1)
  while first > highlighted_rows and vim.fn.getbufoneline(buf, first) ~= "" do
    first = first - 1
  end
  local blocks = table.concat(api.nvim_buf_get_lines(buf, first, -2, false), "\n"):match("^.*\n\n")
  if not blocks then
    return
  end
  highlighted_rows = first + select(2, blocks:gsub("\n", ""))
  local parser = vim.treesitter.get_string_parser(blocks, "markdown")
  parser:parse(true)
  parser:for_each_tree(function(tree, language)
    local query = assert(vim.treesitter.query.get(language:lang(), "highlights"))
    for id, node in query:iter_captures(tree:root(), blocks) do
      local row, column, end_row, end_column = node:range()
      local mark = { end_row = first + end_row, end_col = end_column, hl_group = "@" .. query.captures[id] }
      api.nvim_buf_set_extmark(buf, namespace, first + row, column, mark)
    end
  end)
end

local flush = vim.schedule_wrap(function()
  if #pending > 0 then
    timer:stop()
    local text = vim.json.decode('"' .. table.concat(pending) .. '"')
    pending = {}
    api.nvim_buf_set_text(buf, -2, -1, -2, -1, vim.split(text, "\n", { plain = true }))
    api.nvim_win_set_cursor(win, { api.nvim_buf_line_count(buf), 0 })
    written_at = uv.hrtime()
    if text:find("\n") then
      vim.defer_fn(highlight, 1) -- Neovim draws the text first.
    end
  end
end)

---@param data string?
local function receive(_, data)
  local was_idle = #pending == 0
  local lines = vim.split(unfinished_line .. (data or ""), "\n", { plain = true })
  unfinished_line = table.remove(lines)
  for _, line in ipairs(lines) do
    local _, before = line:find('{"content":"', 1, true)
    pending[#pending + 1] = before and line:sub(before + 1, -#'"},"finish_reason":null}]}' - 1)
  end
  if #pending > 0 and uv.hrtime() - written_at >= GATHER_MS * 1e6 then
    flush()
  elseif #pending > 0 and was_idle then
    timer:start(GATHER_MS, 0, flush)
  end
end

---Starts the relay, and waits until the connection to it is open.
local function connect()
  local socket = vim.env.HOME .. "/floor.sock"
  local stdout = assert(uv.new_pipe())
  ---@diagnostic disable-next-line: missing-fields
  assert(uv.spawn(vim.env.BENCH_FLOOR, { args = { socket, address }, stdio = { nil, stdout } }, function() end))
  local is_connected = false
  -- The relay prints a line once it listens.
  stdout:read_start(function()
    stdout:read_stop()
    pipe:connect(socket, function()
      is_connected = pipe:read_start(receive) ~= nil
    end)
  end)
  assert(vim.wait(5000, function()
    return is_connected
  end, 1))
end

---@param url string
function M.setup(url)
  address = url:sub(#"http://" + 1)
end

---Sends the prompt before it draws anything.
---@param prompt string
function M.send(prompt)
  if not buf then
    connect()
  end
  pipe:write(prompt .. "\n")
  if not buf then
    buf = api.nvim_create_buf(false, true)
    vim.bo[buf].undolevels = -1
    -- The window is as wide as Vantage's chat.
    win = api.nvim_open_win(buf, false, { split = "right", width = math.floor(vim.o.columns * 0.4) })
    -- Compile the queries after the first request has left, and before a measured answer needs them.
    vim.defer_fn(function()
      for _, language in ipairs({ "markdown", "markdown_inline", "lua" }) do
        vim.treesitter.query.get(language, "highlights")
      end
    end, 200)
  end
  -- The answer goes above the last line, which stays empty and holds the cursor.
  api.nvim_buf_set_lines(buf, -1, -1, false, { "## " .. prompt, "", "", "" })
end

---@return integer?
function M.buffer()
  return buf
end

---@param kind "read"|"grep"
---@param argument string
---@return table
function M.tool_call(kind, argument)
  return { name = kind, arguments = { argument = argument } }
end

return M
