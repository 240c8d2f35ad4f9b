-- Marks the lines of threads in buffers. Extmarks move while the user types. After each pause, the daemon corrects them.
local buffers = require("vantage.editor.buffers")
local config = require("vantage.config")
local render = require("vantage.threads.render")
local threads = require("vantage.threads.client")

local api = vim.api
local M = {}

local NAMESPACE = api.nvim_create_namespace("vantage.threads")
local PAUSE_MS = 150
---This is below the priority of diagnostics, so an error's sign stays visible.
local PRIORITY = 9

---@class vantage.SignedBuffer
---@field edits integer
---@field stop_request? fun()

local signed = {} ---@type table<integer, vantage.SignedBuffer>
local files_with_threads = {} ---@type table<string, true>

---@param buf integer
---@return string? path The real path of the buffer's file, or of the file that a tour's pane shows.
function M.file(buf)
  local path = vim.b[buf].vantage_copy_of or buffers.file(buf)
  return path and vim.fn.resolve(path)
end

---Lists the threads that are on the version of the file that the buffer shows.
---@param buf integer
---@param on_listed fun(threads: vantage.Thread[])
---@param in_background? boolean
---@return fun()? stop Nil if the buffer has no file.
function M.list(buf, on_listed, in_background)
  local path = M.file(buf)
  if not path then
    return on_listed({})
  end
  local shown = vim.b[buf].vantage_version or {}
  ---@param thread vantage.Thread
  local function is_shown(thread)
    local version = thread.version or {}
    if shown.side == "left" or version.side == "left" then
      return shown.side == version.side and shown.commit == version.commit
    end
    return not (thread.version and thread.stale) or shown.commit == version.commit
  end
  return threads.list(vim.tbl_extend("error", threads.place_of(path), { path = path }), function(all)
    on_listed(vim.tbl_filter(is_shown, all))
  end, in_background)
end

---An annotation is drawn as a note and a finding as a diagnostic, so neither needs a sign until it has a reply.
---@param thread vantage.Thread
---@return boolean
local function has_sign(thread)
  local is_drawn_elsewhere = (thread.kind == "annotation" or thread.kind == "finding") and #thread.messages == 1
  return thread.group ~= "closed" and not is_drawn_elsewhere
end

---@param buf integer
---@param list vantage.Thread[]
local function draw(buf, list)
  local count = api.nvim_buf_line_count(buf)
  api.nvim_buf_clear_namespace(buf, NAMESPACE, 0, -1)
  for _, thread in ipairs(vim.tbl_filter(has_sign, list)) do
    api.nvim_buf_set_extmark(buf, NAMESPACE, math.min(thread.line or 1, count) - 1, 0, {
      end_row = math.min(thread.end_line or 1, count) - 1,
      sign_text = config.ui.threads.sign,
      sign_hl_group = render.highlight(thread),
      priority = PRIORITY + 1 - render.RANK[thread.group],
    })
  end
end

---@param buf integer
local function attach(buf)
  local state = { edits = 0 } ---@type vantage.SignedBuffer
  signed[buf] = state
  local function on_change()
    state.edits = state.edits + 1
    local edits = state.edits
    vim.defer_fn(function()
      if edits == state.edits then
        M.refresh(buf)
      end
    end, PAUSE_MS)
  end
  api.nvim_buf_attach(buf, false, {
    on_lines = on_change,
    on_reload = on_change,
    on_detach = function()
      signed[buf] = nil
    end,
  })
end

---@param buf integer
function M.refresh(buf)
  if not api.nvim_buf_is_loaded(buf) then
    return
  elseif not files_with_threads[M.file(buf) or ""] then
    return api.nvim_buf_clear_namespace(buf, NAMESPACE, 0, -1)
  elseif not signed[buf] then
    attach(buf)
  end
  local state = signed[buf]
  if state.stop_request then
    state.stop_request()
  end
  local edits = state.edits
  state.stop_request = M.list(buf, function(list)
    -- After an edit, another refresh is on its way.
    if api.nvim_buf_is_loaded(buf) and edits == state.edits and files_with_threads[M.file(buf) or ""] then
      draw(buf, list)
    end
  end, true)
end

---Makes the daemon look for renamed files. If the buffer's file is one of them, the daemon then announces a change.
---@param buf integer
local function look_for_rename(buf)
  local path = api.nvim_buf_is_loaded(buf) and M.file(buf)
  if path and next(files_with_threads) and not files_with_threads[path] then
    M.list(buf, function() end, true)
  end
end

---@param paths string[] The files that have threads.
function M.update(paths)
  local is_first = next(files_with_threads) == nil
  files_with_threads = {}
  for _, path in ipairs(paths) do
    files_with_threads[path] = true
  end
  vim.iter(buffers.loaded()):each(M.refresh)
  if is_first then
    vim.iter(vim.fn.tabpagebuflist()):each(look_for_rename)
  end
end

api.nvim_create_autocmd({ "BufReadPost", "BufFilePost", "BufWinEnter" }, {
  group = api.nvim_create_augroup("vantage.threads", {}),
  callback = vim.schedule_wrap(function(event)
    M.refresh(event.buf)
    look_for_rename(event.buf)
  end),
})

return M
