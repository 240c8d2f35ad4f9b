-- `:VantageActions`: picks an action, another `/name` or an open chat with `vim.ui.select`.
local catalog = require("vantage.actions.catalog")
local chats = require("vantage.chat")
local chunks = require("vantage.ui.chunks")
local notify = require("vantage.ui.notify")
local spec = require("vantage.actions.spec")
local target = require("vantage.actions.target")

local M = {}

local DESCRIPTION_CELLS = 70

---@alias vantage.PaletteItem { label: string, run: fun() }

---@param word vantage.Completion
---@param list vantage.ActionList
---@param ctx vantage.ActionContext
---@return vantage.PaletteItem?
local function item_of(word, list, ctx)
  local action = catalog.listed(list, word.name)
  -- If the action's `enabled` throws, the action stays listed, so that running it shows the error.
  local ran, why_unavailable = pcall(target.within, ctx, function()
    return action and spec.why_unavailable(action, ctx)
  end)
  if ran and why_unavailable then
    return nil
  end
  local function run()
    if action then
      require("vantage.chat.commands").action(word.name, ctx.mode == "v" and target.opts(ctx, "") or nil)
    else
      -- Other slash commands usually take arguments, so the name is put in the input.
      chats.restore_prompt(("/%s "):format(word.name))
      chats.open(ctx.mode == "v" and target.opts(ctx, "") --[[@as vantage.ChatOpts]] or {})
    end
  end
  return {
    label = vim.trim(("/%-12s %s"):format(word.name, chunks.line(word.description, DESCRIPTION_CELLS))),
    run = run,
  }
end

---@param chat vantage.Chat
---@return vantage.PaletteItem
local function chat_item(chat)
  local status = chat:status()
  local title = status.title ~= "" and chunks.line(status.title, DESCRIPTION_CELLS) or "(new)"
  local function run()
    chats.show(chat)
  end
  return { label = ("Chat: %s%s"):format(title, status.busy and " ●" or ""), run = run }
end

---@param items vantage.PaletteItem[]
---@param ctx vantage.ActionContext
local function pick(items, ctx)
  local function label(item)
    return item.label
  end
  vim.ui.select(items, { prompt = "Vantage actions", kind = "vantage.action", format_item = label }, function(item)
    -- Some pickers run this callback before they have closed their window.
    vim.schedule(function()
      if item and vim.fn.win_gotoid(ctx.win) == 1 and vim.api.nvim_get_current_buf() == ctx.buf then
        item.run()
      end
    end)
  end)
end

---@param opts vantage.CommandOpts
function M.open(opts)
  local ctx = target.here(opts)
  local chat = chats.current()
  catalog.words(chat, function(words)
    catalog.fetch(chat, function(problem, list)
      if problem then
        return notify.error(problem.detail)
      end
      local items = {}
      for _, word in ipairs(words.commands) do
        items[#items + 1] = item_of(word, list, ctx)
      end
      vim.list_extend(items, vim.tbl_map(chat_item, chats.in_use()))
      for _, row in ipairs(list.broken) do
        local function explain()
          notify.error(("Skipped %s: %s"):format(row.name, row.detail))
        end
        table.insert(items, { label = "Broken: " .. chunks.line(vim.fn.fnamemodify(row.name, ":~:.")), run = explain })
      end
      pick(items, ctx)
    end)
  end)
end

return M
