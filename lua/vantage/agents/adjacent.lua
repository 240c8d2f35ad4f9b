-- `:VantageAdjacent`: picks another agent's conversation. Each row names the model that would receive it.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local fork_source = require("vantage.prompts.fork_source")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

---@param conversation vantage.AdjacentConversation
---@return string
local function describe(conversation)
  local when = conversation.updated_at and require("vantage.ui.age")(conversation.updated_at) or "running"
  local title = conversation.title ~= "" and chunks.line(conversation.title, 60) or "(no prompt yet)"
  -- The model comes near the start, so that a narrow picker still shows it.
  return chunks.line(("%s → %s · %s · %s"):format(conversation.agent, conversation.model, when, title))
end

local function pick()
  local root = scope.root()
  local body = { setup = config.setup, env = vim.fn.environ() }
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
        fork_source.picked[root] = conversation
        -- Without a redraw, a message below the default picker's list would cause a hit-enter prompt.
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
      -- The default picker blocks, so it opens outside the socket's message handler.
      vim.schedule_wrap(offer)(listing)
    end
  )
end

local function clear()
  local root = scope.root()
  notify.info(
    fork_source.picked[root] and "Review commands follow `agent.runtime` again." or "No conversation is picked."
  )
  fork_source.picked[root] = nil
end

---@param opts vantage.Args With `bang`, forgets the conversation that was picked.
function M.run(opts)
  if opts.bang then
    return clear()
  end
  pick()
end

return M
