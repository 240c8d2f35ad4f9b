-- `:VantageUndo` and `:VantageRedo`: take a run back, in both the files and the conversation, or restore it.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local notify = require("vantage.ui.notify")
local runs = require("vantage.daemon.runs")

local M = {}

---How many entries `:VantageUndo!` searches for prompts to offer.
local ENTRIES = 500

---@class vantage.UndoResult
---@field files string[]
---@field prompt? string
---@field not_reverted string[]

---@return string?
local function chat_session()
  return package.loaded["vantage.chat"] and require("vantage.chat").session()
end

---@return string?
local function target()
  local session = vim.b.vantage_buffer and chat_session() or runs.last_editing or chat_session()
  if not session then
    notify.info("No conversation has been used in this Neovim. Open one with :VantageSessions.")
  end
  return session
end

---@param session string
---@param verb "undo"|"redo"
---@param body? table
local function rewind(session, verb, body)
  local request = { method = "POST", path = ("/v1/sessions/%s/%s"):format(session, verb), body = body }
  ---@param result vantage.UndoResult
  client.request_once(request, function(problem, result)
    if problem then
      return notify.error(problem.detail)
    end
    local count = #result.files
    local done = verb == "undo" and "Undid" or "Redid"
    local files = count == 1 and vim.fs.basename(result.files[1]) or count .. " files"
    local message = count > 0 and ("%s the changes to %s."):format(done, files) or done .. " it. No file was changed."
    for _, command in ipairs(result.not_reverted) do
      message = message .. "\nNot reverted: " .. chunks.line(command)
    end
    notify.info(message)
    if result.prompt and session == chat_session() then
      require("vantage.chat").restore_prompt(result.prompt)
    end
  end)
end

---@param session string
local function pick(session)
  local request = { method = "GET", path = "/v1/sessions/" .. session .. "/entries", query = { limit = ENTRIES } }
  ---@param page vantage.EntryPage
  client.request(request, function(problem, page)
    if problem then
      return notify.error(problem.detail)
    end
    local prompts = {} ---@type { run: string, text: string }[]
    for _, entry in ipairs(page.items) do
      local block = entry.kind == "user"
        and vim.iter(entry.content):find(function(part)
          return part.type == "text"
        end)
      if block then
        table.insert(prompts, 1, { run = entry.run, text = block.text })
      end
    end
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
      if prompt then
        rewind(session, "undo", { run = prompt.run })
      end
    end)
  end)
end

---@param opts vantage.Args With `bang`, the user picks how far back to go.
function M.undo(opts)
  local session = target()
  if session and opts.bang then
    pick(session)
  elseif session then
    rewind(session, "undo", vim.empty_dict())
  end
end

function M.redo()
  local session = target()
  if session then
    rewind(session, "redo")
  end
end

return M
