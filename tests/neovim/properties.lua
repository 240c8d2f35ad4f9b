-- Seeded checks of the parsers and of the renderer. Each raises an error that names its seed.
local M = {}

local function pick(choices)
  return choices[math.random(#choices)]
end

local function cut(text, longest)
  local pieces, at = {}, 1
  while at <= #text do
    local length = math.random(longest)
    table.insert(pieces, text:sub(at, at + length - 1))
    at = at + length
  end
  return pieces
end

local function for_seeds(count, check)
  for seed = 1, count do
    math.randomseed(seed)
    check(function(actual, expected)
      if not vim.deep_equal(actual, expected) then
        error(
          ("seed %d: %s is not %s"):format(seed, vim.inspect(actual):sub(1, 900), vim.inspect(expected):sub(1, 900))
        )
      end
    end)
  end
end

local function server_frame(head, payload)
  local size = #payload
  local length = size < 126 and string.char(size)
    or size < 65536 and "\126" .. vim.text.hexdecode(("%04x"):format(size))
    or "\127" .. vim.text.hexdecode(("%016x"):format(size))
  return string.char(head) .. length .. payload
end

function M.frames()
  for_seeds(150, function(same)
    local wire, sent = {}, {}
    for _ = 1, math.random(6) do
      local opcode, fragments, payload = pick({ 1, 2 }), pick({ 1, 1, 2, 4 }), ""
      for index = 1, fragments do
        local size = pick({ 0, 1, 2, 125, 126, 127, 65535, 65536, math.random(300) })
        local piece = string.char(math.random(0, 255), 0, 129):rep(math.ceil(size / 3)):sub(1, size)
        if math.random(4) == 1 then
          table.insert(wire, server_frame(0x89, "ping"))
          table.insert(sent, { 9, "ping" })
        end
        table.insert(wire, server_frame((index == fragments and 0x80 or 0) + (index == 1 and opcode or 0), piece))
        payload = payload .. piece
      end
      table.insert(sent, { opcode, payload })
    end
    local bytes, decoder, received = table.concat(wire), require("vantage.daemon.frames").decoder(), {}
    for _, chunk in ipairs(cut(bytes, pick({ #bytes < 5000 and 1 or 11, 200, 70000 }))) do
      decoder:feed(chunk)
      for opcode, payload in decoder.next, decoder do
        table.insert(received, { opcode, payload })
      end
    end
    same(received, sent)
  end)
end

-- Markdown whose blocks and fences are known from how it was put together.
local function markdown()
  local lines, starts, fences = {}, {}, {}
  for _ = 1, math.random(8) do
    table.insert(starts, #lines + 1)
    if math.random(2) == 1 then
      local marker, indent = pick({ "```", "````", "~~~" }), pick({ "", "  " })
      vim.list_extend(lines, indent ~= "" and { "- item", "" } or {})
      table.insert(lines, indent .. marker .. pick({ "", "lua" }))
      local first = #lines
      for _ = 0, math.random(5) do
        table.insert(lines, pick({ "", "local x = 1", marker:sub(2), marker .. "lua", "        " .. marker, "# no" }))
      end
      table.insert(lines, indent .. marker .. pick({ "", marker:sub(1, 1), " ", "\r" }))
      table.insert(fences, { first, #lines })
    else
      vim.list_extend(lines, pick({ { "é漢 **b** `c`", "more" }, { "---" }, { "- a", "", "  b" }, { "```x``` y" } }))
    end
    vim.list_extend(lines, pick({ { "" }, { "\r" }, { "", " " } }))
  end
  return table.concat(lines, "\n"), starts, fences
end

function M.outline()
  for_seeds(500, function(same)
    local text, starts, fences = markdown()
    local outline, lines = require("vantage.ui.stream.outline").new(), { "" }
    for _, piece in ipairs(cut(text, pick({ 1, 5, 500 }))) do
      vim.list_extend(lines, vim.split(table.remove(lines) .. piece, "\n"))
      outline:extend(lines)
    end
    same(outline.starts, starts)
    same(
      vim.tbl_map(function(fence)
        return { fence.first, fence.last }
      end, outline.fences),
      fences
    )
  end)
end

-- Whatever is spliced and appended, the buffer, its marks and its folds end as if the final parts had been drawn at once.
function M.document()
  local Document, parts = require("vantage.ui.stream.document"), require("vantage.ui.stream.parts")
  local function drawn(buf)
    -- Syntax colours are painted later, and only on screen.
    vim.api.nvim_buf_clear_namespace(buf, vim.api.nvim_create_namespace("vantage.syntax"), 0, -1)
    local marks = vim.tbl_map(function(mark)
      return ("%d:%d-%s %s"):format(mark[2], mark[3], mark[4].end_row, mark[4].hl_group)
    end, vim.api.nvim_buf_get_extmarks(buf, -1, 0, -1, { details = true }))
    table.sort(marks)
    return { vim.api.nvim_buf_get_lines(buf, 0, -1, false), marks }
  end
  local function make(kind, text)
    local result = { title = "read", text = "result", status = "ok", duration_ms = 1 }
    local tool_parts = require("vantage.ui.stream.tool_parts")
    if kind == "tool" or kind == "result" then
      return kind == "tool" and tool_parts.running("read", "output") or tool_parts.finished(result, true)
    end
    return parts[kind](text)
  end
  local function shown_document()
    vim.api.nvim_set_current_buf(vim.api.nvim_create_buf(false, true))
    return Document.new(vim.api.nvim_get_current_buf(), {})
  end
  local function folds()
    return vim.tbl_map(vim.fn.foldclosed, vim.fn.range(1, vim.fn.line("$")))
  end
  for_seeds(100, function(same)
    local document, model = shown_document(), {}
    for _ = 1, 20 do
      local index = math.random(#model + 1)
      local item, roll = model[index], math.random(4)
      if item and roll <= 2 and item.kind ~= "tool" and item.kind ~= "result" then
        local text = pick({ "word ", "\n", "a\n\nb", "\n```lua\nx", "\n```\n" })
        item.text = item.text .. text
        document:append(document.parts[index], text)
      elseif item and roll == 3 then
        table.remove(model, index)
        document:splice(index, 1, {})
      else
        table.insert(model, index, { kind = pick({ "answer", "reasoning", "tool", "result" }), text = "x" })
        document:splice(index, 0, { make(model[index].kind, "x") })
      end
    end
    document:splice(1, 0, {})
    local spliced_folds = folds()
    local whole = shown_document()
    whole:splice(
      1,
      0,
      vim.tbl_map(function(item)
        return make(item.kind, item.text)
      end, model)
    )
    same(drawn(document.buf), drawn(whole.buf))
    same(spliced_folds, folds())
    document:close()
    whole:close()
  end)
end

-- Near a huge line, a window that follows the text has the last line in its bottom row, and Neovim agrees with that view.
function M.huge_lines()
  local Document, parts = require("vantage.ui.stream.document"), require("vantage.ui.stream.parts")
  local window = require("vantage.ui.window")
  for_seeds(30, function(same)
    local buf = window.scratch("wipe")
    local win = vim.api.nvim_open_win(buf, true, { split = "right", width = math.random(20, 70) })
    window.set_prose_options(win)
    local document = Document.new(buf, {})
    document:splice(1, 0, { parts.answer(pick({ "word ", "漢", "a漢🙂\t" }):rep(math.random(6000, 7000))) })
    for _ = 1, 6 do
      local text = pick({ "short", ("many words "):rep(30), "two\nlines" })
      document:splice(#document.parts + 1, 0, { pick({ parts.answer, parts.reasoning })(text) })
      local view = vim.fn.winsaveview()
      same({ vim.fn.line("."), vim.fn.winline() }, { vim.fn.line("$"), vim.fn.winheight(0) })
      same({ vim.fn.line("w0"), vim.fn.winsaveview().skipcol }, { view.topline, view.skipcol })
    end
    vim.api.nvim_win_close(win, true)
  end)
end

return M
