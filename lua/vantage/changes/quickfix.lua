-- `:VantageChanges`: lists the workspace's hunks in quickfix, where they can be accepted and rejected.
local buffers = require("vantage.editor.buffers")
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local label = require("vantage.changes.label")
local notify = require("vantage.ui.notify")
local pending = require("vantage.changes.pending")
local resolve = require("vantage.changes.resolve")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

local TITLE = "Vantage changes"
---Neovim makes a buffer for each file in a quickfix list. Beyond this many files that are not loaded, the rest share
---one entry.
local MAX_FILES = 100
local TITLE_CELLS = 24

---The hunks of each entry, by the entry's `user_data`. A number is never reused, so an older list chooses nothing.
local chosen_by_key = {} ---@type table<integer, vantage.ChosenHunks[]>
local last_key = 0
local listed_place ---@type vantage.Place
---The title of each conversation that has a hunk in the list, by session. It is empty unless the titles differ.
local titles = {} ---@type table<string, string?>

---@param files vantage.ChosenHunks[]
---@return integer key
local function remember(files)
  last_key = last_key + 1
  chosen_by_key[last_key] = files
  return last_key
end

---@param hunk vantage.Hunk
---@return string
local function describe(hunk)
  local words = label.of(hunk)
  local title = titles[hunk.session]
  local author = title and ("[%s] "):format(chunks.line(title, TITLE_CELLS)) or ""
  if hunk.whole_file then
    return author .. words
  end
  return ("+%d -%d  %s%s"):format(hunk.count, #hunk.old, author, chunks.line(words .. " " .. hunk.summary))
end

---@param file vantage.FileChanges
---@param buf integer?
---@param items vim.quickfix.entry[]
local function add_entries(file, buf, items)
  local place = buf and { bufnr = buf } or { filename = file.path }
  for _, hunk in ipairs(file.hunks) do
    local line = buf and math.min(hunk.line, api.nvim_buf_line_count(buf)) or hunk.line
    local key = remember({ { path = file.path, hunks = { hunk.id } } })
    table.insert(items, vim.tbl_extend("error", place, { lnum = line, text = describe(hunk), user_data = key }))
  end
  if file.offered > 0 then
    local text = ("%d left unsaved: :VantageRestore"):format(file.offered)
    -- An entry with no line is not valid, so `:cdo` skips it.
    table.insert(items, vim.tbl_extend("error", place, { text = text }))
  end
end

---@param files vantage.FileChanges[]
---@return vim.quickfix.entry
local function summary_entry(files)
  local chosen = {}
  local hunk_count = 0
  for index, file in ipairs(files) do
    local ids = {}
    for position, hunk in ipairs(file.hunks) do
      ids[position] = hunk.id
    end
    chosen[index] = { path = file.path, hunks = ids }
    hunk_count = hunk_count + #ids
  end
  local text = "%d more files with %d hunks. :VantageAccept or :VantageReject here acts on them all."
  return { text = text:format(#files, hunk_count), user_data = remember(chosen) }
end

---@param files vantage.FileChanges[]
---@return vim.quickfix.entry[]
local function entries(files)
  local loaded = buffers.by_path()
  local items = {}
  local unlisted = {}
  local room = MAX_FILES
  chosen_by_key = {}
  for _, file in ipairs(files) do
    local buf = loaded[file.path]
    if buf then
      pending.show(file)
      add_entries(file, buf, items)
    elseif room > 0 then
      room = room - 1
      add_entries(file, nil, items)
    else
      table.insert(unlisted, file)
    end
  end
  if #unlisted > 0 then
    table.insert(items, 1, summary_entry(unlisted))
  end
  return items
end

---@return boolean
local function is_current_list()
  return vim.fn.getqflist({ title = true }).title == TITLE
end

---@param use fun(files: vantage.FileChanges[])
local function request_files(use)
  client.request({ method = "GET", path = "/v1/changes", query = listed_place }, function(problem, list)
    if problem then
      return notify.error(problem.detail)
    end
    local all = vim.tbl_values(list.conversations or {})
    local differ = vim.iter(all):any(function(title)
      return title ~= all[1]
    end)
    titles = differ and list.conversations or {}
    use(list.items)
  end)
end

---@param opts { place: vantage.Place? } By default, the workspace is that of the user's file.
function M.fill(opts)
  local origin = api.nvim_get_current_win()
  listed_place = opts.place or scope.place()
  request_files(function(files)
    local items = entries(files)
    if #items > 0 or is_current_list() then
      vim.fn.setqflist({}, is_current_list() and "r" or " ", { title = TITLE, items = items })
    end
    if #items == 0 then
      notify.info("No change is pending.")
    elseif api.nvim_get_current_win() == origin and vim.fn.mode(1) == "n" and vim.fn.getcmdwintype() == "" then
      vim.cmd("botright copen " .. math.min(#items, 10, math.max(math.floor(vim.o.lines / 4), 1)))
      require("vantage.changes.quickfix_keys").attach(M)
    end
  end)
end

---Updates the list, and keeps its current entry near the line that the user acted on.
---@param line integer
local function refresh(line)
  request_files(function(files)
    if is_current_list() then
      local items = entries(files)
      vim.fn.setqflist({}, "r", { title = TITLE, items = items, idx = math.max(1, math.min(line, #items)) })
    end
  end)
end

---@return boolean
function M.is_current_window()
  return vim.fn.win_gettype() == "quickfix" and is_current_list()
end

---Accepts or rejects the hunks of the entries from line `first` to line `last`.
---@param action "accept"|"reject"
---@param first integer
---@param last integer
function M.decide(action, first, last)
  local files = {} ---@type vantage.ChosenHunks[]
  local ids_by_path = {} ---@type table<string, string[]>
  for _, item in ipairs(vim.list_slice(vim.fn.getqflist(), first, last)) do
    for _, file in ipairs(chosen_by_key[item.user_data or 0] or {}) do
      if not ids_by_path[file.path] then
        ids_by_path[file.path] = {}
        table.insert(files, { path = file.path, hunks = ids_by_path[file.path] })
      end
      vim.list_extend(ids_by_path[file.path], file.hunks)
    end
  end
  if #files == 0 then
    return notify.info("No hunk here.")
  end
  resolve.send(action, files, function()
    refresh(first)
  end)
end

---Returns the current entry's hunk, once, if the entry is about a link that leads to the current buffer. Neovim opens
---the target of a link, so `:cdo` would otherwise act on the target's hunks.
---@return vantage.ChosenHunks?
function M.take_current_link()
  local index = is_current_list() and vim.fn.getqflist({ idx = 0 }).idx or 0
  local item = index > 0 and vim.fn.getqflist({ idx = index, items = true }).items[1] or {}
  local file = (chosen_by_key[item.user_data or 0] or {})[1]
  if file and item.bufnr == api.nvim_get_current_buf() and vim.uv.fs_readlink(file.path) then
    chosen_by_key[item.user_data] = nil
    return file
  end
end

return M
