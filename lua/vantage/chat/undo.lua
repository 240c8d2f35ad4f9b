-- `:VantageUndo` and `:VantageRedo`: take a run back, in both the files and the conversation, or restore it.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")
local refusal = require("vantage.ui.refusal")
local runs = require("vantage.daemon.runs")

local M = {}

---How many files a message names.
local MAX_NAMES = 10
---How many entries are searched for prompts to offer.
local MAX_ENTRIES = 500

---@class vantage.UndoResult
---@field files string[]
---@field prompt? string
---@field not_reverted string[]
---@field stopped_jobs? string[]
---@field author_unknown? string[]

---@return string?
local function chat_session()
  return package.loaded["vantage.chat"] and require("vantage.chat").session()
end

---@param list vantage.EditingRun[]
---@return vantage.EditingRun? run The last run of the list. In the chat, only the chat's runs count.
local function last_of(list)
  local session = vim.b.vantage_buffer and chat_session()
  return vim.iter(list):rev():find(function(run)
    return not session or run.session == session
  end)
end

---@param list vantage.EditingRun[]
---@param verb "undo"|"redo"
---@return vantage.EditingRun?
local function choose(list, verb)
  local target = last_of(list) or chat_session() and { session = chat_session() } or nil
  if not target and next(runs.sessions) then
    notify.info(("There is nothing to %s."):format(verb))
  elseif not target then
    notify.info("No conversation has been used in this Neovim. Open one with :VantageSessions.")
  end
  return target
end

---@param list vantage.EditingRun[]
---@param is_removed fun(run: vantage.EditingRun): boolean
local function remove(list, is_removed)
  for index = #list, 1, -1 do
    if is_removed(list[index]) then
      table.remove(list, index)
    end
  end
end

---@param run vantage.EditingRun
---@param from vantage.EditingRun[]
---@param to vantage.EditingRun[]?
local function move(run, from, to)
  remove(from, function(other)
    return other == run
  end)
  table.insert(to or {}, run)
end

---@param paths string[]
---@return string
local function names(paths)
  local shown = vim.tbl_map(function(path)
    return chunks.line(vim.fn.fnamemodify(path, ":~:."))
  end, vim.list_slice(paths, 1, MAX_NAMES))
  return table.concat(shown, ", ") .. (#paths > MAX_NAMES and (" and %d more"):format(#paths - MAX_NAMES) or "")
end

---@param done "Undid"|"Redid"
---@param result vantage.UndoResult
local function report(done, result)
  local count = #result.files
  local files = count == 1 and vim.fs.basename(result.files[1]) or count .. " files"
  local lines = { count > 0 and ("%s the changes to %s."):format(done, files) or done .. " it. No file was changed." }
  if result.author_unknown then
    table.insert(lines, "Not reverted, because the author is unknown: " .. names(result.author_unknown))
    table.insert(lines, "To revert those changes too, run :VantageUndo unknown")
  end
  for _, command in ipairs(result.stopped_jobs or {}) do
    table.insert(lines, "Stopped the job: " .. chunks.line(command))
  end
  if #result.not_reverted > 0 then
    table.insert(lines, "These commands may have had effects that were not reverted:")
  end
  for _, command in ipairs(result.not_reverted) do
    table.insert(lines, "  " .. chunks.line(command))
  end
  notify.info(table.concat(lines, "\n"))
end

---@param target vantage.EditingRun
---@param body table
---@param on_undone? fun(result: vantage.UndoResult)
local function undo(target, body, on_undone)
  local request = { method = "POST", path = "/v1/sessions/" .. target.session .. "/undo", body = body }
  client.request_once(request, function(problem, result)
    if problem then
      -- A run that is gone must not keep the user from undoing earlier ones.
      if problem.code == "not_found" then
        move(target, runs.editing)
      end
      return refusal.show("Cannot undo", problem)
    end
    target.left_unknown = result.author_unknown and body or nil
    move(target, runs.editing, runs.undone)
    report("Undid", result)
    if on_undone then
      on_undone(result)
    end
  end)
end

---@param target vantage.EditingRun
---@param on_redone fun(result: vantage.UndoResult)
local function redo(target, on_redone)
  local query = target.is_shared and { run = target.run } or nil
  local request = { method = "POST", path = "/v1/sessions/" .. target.session .. "/redo", query = query }
  client.request_once(request, function(problem, result)
    if problem then
      return refusal.show("Cannot redo", problem)
    end
    move(target, runs.undone, runs.editing)
    on_redone(result)
  end)
end

---@param session string
---@param result vantage.UndoResult
local function restore_prompt(session, result)
  if session == chat_session() then
    require("vantage.chat").offer_undone_prompt(result.prompt)
  end
end

---@param entries vantage.Entry[]
---@return { run: string, text: string }[] prompts The latest first.
local function prompts_in(entries)
  local prompts = {}
  for _, entry in ipairs(entries) do
    local block = entry.kind == "user"
      and vim.iter(entry.content):find(function(part)
        return part.type == "text"
      end)
    if block then
      table.insert(prompts, 1, { run = entry.run, text = block.text })
    end
  end
  return prompts
end

---@param session string
---@param author_unknown true?
local function pick(session, author_unknown)
  local request = { method = "GET", path = "/v1/sessions/" .. session .. "/entries", query = { limit = MAX_ENTRIES } }
  client.request(request, function(problem, page)
    if problem then
      return notify.error(problem.detail)
    end
    local prompts = prompts_in(page.items)
    if #prompts == 0 then
      return notify.info("There is nothing to undo.")
    end
    vim.ui.select(prompts, {
      prompt = "Undo this prompt and all after it",
      kind = "vantage_undo",
      format_item = function(prompt)
        return chunks.line(prompt.text:sub(1, 400), 100)
      end,
    }, function(prompt)
      if not prompt then
        return
      end
      undo({ session = session }, { run = prompt.run, author_unknown = author_unknown }, function(result)
        for _, undone in ipairs(prompts) do
          remove(runs.editing, function(run)
            return run.run == undone.run
          end)
          if undone == prompt then
            break
          end
        end
        restore_prompt(session, result)
      end)
    end)
  end)
end

---@param opts vantage.Args With `bang`, the user picks how far back to go. With the argument `unknown`, the changes
---whose author is unknown are reverted too.
function M.undo(opts)
  if opts.args ~= "" and opts.args ~= "unknown" then
    return notify.error(("Unknown argument `%s`. Use :VantageUndo or :VantageUndo unknown."):format(opts.args))
  end
  local author_unknown = opts.args == "unknown" or nil
  local last = last_of(runs.undone)
  if author_unknown and not opts.bang and last and last.left_unknown then
    return redo(last, function()
      undo(last, vim.tbl_extend("force", last.left_unknown, { author_unknown = true }))
    end)
  end
  local target = choose(runs.editing, "undo")
  if target and opts.bang then
    pick(target.session, author_unknown)
  elseif target then
    local body = vim.empty_dict()
    body.run = target.is_shared and target.run or nil
    body.only = target.is_shared or nil
    body.author_unknown = author_unknown
    undo(target, body, function(result)
      restore_prompt(target.session, result)
    end)
  end
end

function M.redo()
  local target = choose(runs.undone, "redo")
  if target then
    redo(target, function(result)
      report("Redid", result)
      restore_prompt(target.session, result)
    end)
  end
end

return M
