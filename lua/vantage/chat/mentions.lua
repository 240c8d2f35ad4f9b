-- The words of a prompt that stand for context: `@path`, `@path lines N-M`, `#buffer` and its kin.
--
-- A file's text, and remarks on its lines, always travel with its path, so that the daemon can keep a secret back.
local locations = require("vantage.editor.locations")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

---A larger file is only named, and the model reads what it needs.
local WHOLE_FILE_BYTES = 100 * 1024
local PATH_WORDS = 5
local TERMINAL_LINES = 200
local NO_FILE = "there is no file in a window"

---@param range fun(buf: integer): integer, integer
---@return vantage.Context? context
---@return string label_or_fault
local function code(range)
  local win = scope.file_window()
  if not win then
    return nil, NO_FILE
  end
  local buf = api.nvim_win_get_buf(win)
  local first, last = range(buf)
  if first == 0 then
    return nil, "nothing has been selected in " .. vim.fs.basename(api.nvim_buf_get_name(buf))
  end
  return scope.code(buf, first, math.min(last, api.nvim_buf_line_count(buf)))
end

---@return vantage.Context? context
---@return string label_or_fault
local function terminal()
  local latest = { lastused = -1 }
  for _, info in ipairs(vim.fn.getbufinfo({ bufloaded = 1 })) do
    if vim.bo[info.bufnr].buftype == "terminal" and info.lastused >= latest.lastused then
      latest = info
    end
  end
  if not latest.bufnr then
    return nil, "no terminal is open"
  end
  local last = api.nvim_buf_call(latest.bufnr, function()
    return vim.fn.prevnonblank(vim.fn.line("$"))
  end)
  local lines = api.nvim_buf_get_lines(latest.bufnr, math.max(0, last - TERMINAL_LINES), last, false)
  return { type = "text", label = "terminal", text = table.concat(lines, "\n") }, "terminal"
end

---Each gives context and its label, or nil and why not.
---@type table<string, { about: string, take: fun(): vantage.Context?, string }>
M.variables = {
  buffer = {
    about = "the file that you work on",
    take = function()
      return code(function(buf)
        return 1, api.nvim_buf_line_count(buf)
      end)
    end,
  },
  selection = {
    about = "its last selected lines",
    take = function()
      return code(function(buf)
        return api.nvim_buf_get_mark(buf, "<")[1], api.nvim_buf_get_mark(buf, ">")[1]
      end)
    end,
  },
  diagnostics = {
    about = "all errors and warnings",
    take = function()
      return { type = "locations", label = "diagnostics", items = locations.diagnostics(nil) }, "diagnostics"
    end,
  },
  quickfix = {
    about = "the quickfix list",
    take = function()
      return { type = "locations", label = "quickfix", items = locations.of(vim.fn.getqflist()) }, "quickfix"
    end,
  },
  diff = {
    about = "the uncommitted changes",
    take = function()
      return { type = "diff" }, "diff"
    end,
  },
  terminal = { about = "the end of the last terminal", take = terminal },
}

---@param path string
---@return boolean
local function is_text(path)
  local file = io.open(path, "rb")
  if not file then
    return false
  end
  local start = file:read(1024) or ""
  file:close()
  return not start:find("%z")
end

---@param rest string What follows an `@` on its line. A path may have spaces, and punctuation after it.
---@param root string
---@return vantage.Attachment?
local function file(rest, root)
  local words = 0
  for stop in rest:gmatch("%S+()") do
    local written = rest:sub(1, stop - 1)
    for _, name in ipairs({ written, (written:gsub("[.,;:!?)'\"]+$", "")) }) do
      local path = vim.fs.normalize(vim.startswith(name, "/") and name or root .. "/" .. name, { expand_env = false })
      local stat = vim.fs.relpath(root, path) and vim.uv.fs_stat(path)
      if stat and stat.type == "file" then
        local after = rest:sub(#name + 1)
        local lines = after:match("^ lines? %d+%-%d+") or after:match("^ lines? %d+") or ""
        local first = tonumber(lines:match("%d+"))
        local last = tonumber(lines:match("%d+$"))
        local context = { type = "code", path = path, range = first and { start = first, ["end"] = last } }
        local label = name .. lines:gsub("^ lines? ", ":")
        local fits = (first or stat.size <= WHOLE_FILE_BYTES) and is_text(path)
        return fits and { context = context, label = label, word = "@" .. name .. lines } or nil
      end
    end
    words = words + 1
    if words == PATH_WORDS then
      return nil
    end
  end
end

---Words in code spans and fences are text. So is an `@` that names no file of the workspace.
---@param prompt string
---@param root string
---@return vantage.Attachment[]
---@return string? fault Why one of them stands for nothing.
function M.expand(prompt, root)
  local prose = " " .. prompt:gsub("```.-```", " "):gsub("`[^`\n]*`", " ")
  local found = {}
  local seen = {}
  local fault
  for sign, at in prose:gmatch("[%s(]([@#])()") do
    local rest = prose:sub(at, at + 1024):match("^%S[^\n]*") or ""
    local attachment
    local name = rest:match("^[%w_-]+")
    if sign == "@" then
      attachment = file(rest, root)
    elseif M.variables[name] and not seen["#" .. name] then
      local context, label = M.variables[name].take()
      attachment = context and { context = context, label = label, word = "#" .. name }
      fault = fault
        or not context and ("#%s has nothing to attach: %s. The prompt was not sent."):format(name, label)
        or nil
    end
    if attachment and not seen[attachment.word] then
      seen[attachment.word] = true
      table.insert(found, attachment)
    end
  end
  return found, fault
end

return M
