-- Sends the user's decisions about hunks to the daemon, and remembers the rejects so that they can be taken back.
local buffers = require("vantage.editor.buffers")
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")
local pending = require("vantage.changes.pending")
local refusal = require("vantage.ui.refusal")

local M = {}

---How many requests may wait for the daemon at once.
local MAX_WAITING = 50

---@alias vantage.Resolution "accept"|"reject"|"unreject"|"restore"|"discard"

---@class vantage.ChosenHunks
---@field path string
---@field hunks? string[] The ids. Nil means all hunks of the file.

local rejects = {} ---@type string[][] The paths of each reject in this Neovim, oldest first.

---@param path string
local function forget_last_reject_of(path)
  for index = #rejects, 1, -1 do
    local paths = rejects[index]
    for position = #paths, 1, -1 do
      if paths[position] == path then
        table.remove(paths, position)
        return #paths == 0 and table.remove(rejects, index)
      end
    end
  end
end

---@param action vantage.Resolution
---@param problems vantage.Problem[]
local function report(action, problems)
  if #problems > 0 then
    refusal.show("Cannot " .. action, problems[1])
  end
  if #problems > 1 then
    notify.error(("Could not %s the changes to %d files."):format(action, #problems))
  end
end

---@param action vantage.Resolution
---@param files vantage.ChosenHunks[]
---@param done? fun(paths: string[]) Gets the files for which the action succeeded.
function M.send(action, files, done)
  local succeeded = {} ---@type string[]
  local problems = {} ---@type vantage.Problem[]
  local sent = 0
  local loaded = buffers.by_path()
  -- A reject is remembered at once, because a new file's buffer goes before the daemon answers.
  if action == "reject" then
    table.insert(
      rejects,
      vim.tbl_map(function(file)
        return file.path
      end, files)
    )
  end
  local function finish()
    report(action, problems)
    if done then
      done(succeeded)
    end
  end
  local function send_next()
    sent = sent + 1
    local path = files[sent].path
    local body = { path = path, action = action, hunks = files[sent].hunks }
    client.request_once({ method = "POST", path = "/v1/changes", body = body }, function(problem, file)
      table.insert(problem and problems or succeeded, problem or path)
      if problem and action == "reject" then
        forget_last_reject_of(path)
      elseif not problem and loaded[file.path] then
        pending.show(file)
      end
      if sent < #files then
        send_next()
      elseif #succeeded + #problems == #files then
        finish()
      end
    end)
  end
  for _ = 1, math.min(#files, MAX_WAITING) do
    send_next()
  end
end

---@param current string? The path of the current buffer.
---@return string[] paths
local function paths_to_unreject(current)
  local was_rejected = vim.iter(rejects):any(function(paths)
    return vim.list_contains(paths, current)
  end)
  -- The buffer of a rejected new file is gone, so the current buffer may have nothing to do with the reject.
  return not was_rejected and rejects[#rejects] or { current }
end

---Takes back the last reject of the file that `args` names, or of the current file, or else of this Neovim.
---@param opts vantage.Args
function M.unreject(opts)
  local named = opts.args ~= "" and vim.fn.resolve(vim.fn.fnamemodify(opts.args, ":p"))
  local paths = named and { named } or paths_to_unreject(buffers.real(0))
  if #paths == 0 then
    return notify.info("Nothing was rejected in this Neovim. Name the file: :VantageUnreject {file}")
  end
  local files = vim.tbl_map(function(path)
    return { path = path }
  end, paths)
  M.send("unreject", files, function(restored)
    vim.iter(restored):rev():each(forget_last_reject_of)
    if #restored > 0 then
      local subject = #restored == 1 and vim.fs.basename(restored[1]) or #restored .. " files"
      notify.info(("The rejected changes to %s are pending again."):format(subject))
    end
  end)
end

return M
