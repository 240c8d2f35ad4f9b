-- `:VantageAdjacent`: picks a conversation with `vim.ui.select`, where each names the model that would receive it.
local adjacent = require("vantage.adjacent")
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

---@param conversation vantage.AdjacentConversation
---@return string
local function describe(conversation)
  local when = conversation.updated_at and require("vantage.ui.age")(conversation.updated_at) or "running"
  local title = conversation.title ~= "" and chunks.line(conversation.title, 60) or "(no prompt yet)"
  -- The model comes early, where a narrow picker still shows it.
  return chunks.line(("%s → %s · %s · %s"):format(conversation.agent, conversation.model, when, title))
end

function M.pick()
  local root, body = scope.root(), { setup = config.setup, env = vim.fn.environ() }
  ---@param listing { items: vantage.AdjacentConversation[], problems: string[] }
  local function offer(listing)
    if #listing.problems > 0 then
      notify.warn(table.concat(listing.problems, "\n"))
    elseif #listing.items == 0 then
      notify.info("No Pi runs in this workspace, and it has no conversation of Claude Code or Codex.")
    end
    if #listing.items == 0 then
      return
    end
    local opts =
      { prompt = "Send which conversation to this model?", kind = "vantage.adjacent", format_item = describe }
    vim.ui.select(listing.items, opts, function(conversation)
      if conversation then
        adjacent.picked[root] = conversation
        -- A message under the default picker's list would wait for a key.
        vim.cmd.redraw()
        local summary = "Review commands now send this %s conversation to %s. :VantageAdjacent! ends that."
        notify.info(summary:format(conversation.agent, chunks.line(conversation.model)))
      end
    end)
  end
  client.request(
    { method = "POST", path = "/v1/adjacent", query = scope.place(), body = body },
    function(problem, listing)
      if problem then
        return notify.error(problem.detail)
      end
      -- The default picker blocks, and must not hold up the socket's other messages.
      vim.schedule_wrap(offer)(listing)
    end
  )
end

function M.clear()
  local root = scope.root()
  notify.info(adjacent.picked[root] and "Review commands follow `agent.runtime` again." or "No conversation is picked.")
  adjacent.picked[root] = nil
end

return M
