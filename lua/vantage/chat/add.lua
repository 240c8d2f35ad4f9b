-- `:VantageAdd`: attaches a file, an image or code to the next prompt.
local buffers = require("vantage.editor.buffers")
local chat = require("vantage.chat")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

---@param opts vantage.CommandOpts
local function add_code(opts)
  local context, label = scope.take_code(opts)
  chat.add({ context = context, label = label })
end

---@param name string A buffer's name or number. Empty means the current buffer.
local function add_buffer(name)
  local win = name == "" and vim.b.vantage_buffer and scope.file_window()
  local buf = win and vim.api.nvim_win_get_buf(win) or vim.fn.bufnr(tonumber(name) or name)
  if buf == -1 then
    return notify.error(("%s matches no buffer, or more than one."):format(name))
  end
  buffers.load(buf)
  local context, label = scope.code(buf, 1, vim.api.nvim_buf_line_count(buf))
  chat.add({ context = context, label = label })
end

---@param written string A path or a glob. It may hold the backslashes that completion adds.
local function add_files(written)
  local paths = {}
  for _, path in ipairs({ written, (written:gsub("\\(.)", "%1")) }) do
    path = vim.fs.normalize(path, { expand_env = false })
    paths[1] = paths[1] or vim.fn.filereadable(path) == 1 and path or nil
  end
  -- `glob()` would run the text between backticks as a shell command.
  if #paths == 0 and written:find("*", 1, true) and not written:find("[`'{$]") then
    paths = vim.tbl_filter(function(path)
      return vim.fn.filereadable(path) == 1
    end, vim.fn.glob(written, false, true))
  end
  if #paths == 0 then
    return notify.error(("There is no file %s to add."):format(written))
  end
  for _, path in ipairs(paths) do
    chat.add({ file = { path = vim.fs.abspath(path) }, label = vim.fs.basename(path) })
  end
end

function M.paste()
  require("vantage.chat.clipboard").save_image(function(err, path)
    if err then
      return notify.error(err)
    end
    chat.add({ file = { path = path, name = "clipboard.png" }, label = "clipboard.png" })
  end)
end

---Lists the attachments, and removes the one that the user picks. A mention is put in backticks, which makes it plain
---text.
---@param from vantage.Chat
function M.drop(from)
  local attached = from.attachments:all()
  if #attached == 0 then
    return notify.info("Nothing is attached.")
  end
  vim.ui.select(attached, {
    prompt = "Drop an attachment",
    kind = "vantage.attachment",
    format_item = function(attachment)
      local size = require("vantage.chat.attachments").size({ attachment })
      return require("vantage.ui.chunks").line(attachment.label .. (size and " · " .. size or ""))
    end,
  }, function(attachment)
    if attachment and attachment.word then
      local panel = from:panel()
      local draft = panel:draft():gsub("(" .. vim.pesc(attachment.word) .. ")%f[^%w_/]", "`%1`")
      require("vantage.prompts.input").write(panel.input, draft)
      from.attachments:follow_draft(draft)
    elseif attachment then
      from.attachments:drop(attachment)
    end
  end)
end

---@param opts vantage.CommandOpts|{ bang?: boolean }
function M.run(opts)
  local args = vim.trim(opts.args or "")
  local word, rest = args:match("^(%S*)%s*(.*)$")
  if opts.bang then
    chat.current().attachments:drop(nil)
    if args == "" and scope.lines(opts) == "cursor" then
      return
    end
  end
  if args == "clipboard" then
    M.paste()
  elseif word == "buffer" or args == "" and scope.lines(opts) == "cursor" then
    add_buffer(rest)
  elseif args == "" or args == "context" then
    add_code(opts)
  else
    add_files(word == "file" and rest ~= "" and rest or args)
  end
end

---@param lead string
---@param line string
---@return string[]
function M.complete(lead, line)
  local first = line:match("VantageAdd!?%s+(%S+)%s")
  if first == "buffer" then
    return vim.fn.getcompletion(lead, "buffer")
  end
  local words = vim.tbl_filter(function(word)
    return not first and vim.startswith(word, lead)
  end, { "buffer", "clipboard", "context", "file" })
  return vim.list_extend(words, vim.fn.getcompletion(lead, "file"))
end

return M
