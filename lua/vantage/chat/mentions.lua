-- The `#` mentions of a prompt, such as `#buffer`, which attach the editor's state. The daemon resolves `@path`.
--
-- A file's text, and the diagnostics of its lines, are always sent with its path, so that the daemon can withhold a secret.
local locations = require("vantage.editor.locations")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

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

---`take` returns the context and its label, or nil and the reason why there is none.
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

---Returns the attachments of the prompt's `#` mentions. A word between backticks is not a mention.
---@param prompt string
---@return vantage.Attachment[]
---@return string? err Set if a mention has nothing to attach.
function M.expand(prompt)
  local prose = " " .. prompt:gsub("```.-```", " "):gsub("`[^`\n]*`", " ")
  local attachments = {}
  local seen = {}
  local err ---@type string?
  for name in prose:gmatch("[%s(]#([%w_-]+)") do
    if M.variables[name] and not seen[name] then
      seen[name] = true
      local context, label = M.variables[name].take()
      if context then
        table.insert(attachments, { context = context, label = label, word = "#" .. name })
      else
        err = err or ("#%s has nothing to attach: %s. The prompt was not sent."):format(name, label)
      end
    end
  end
  return attachments, err
end

return M
