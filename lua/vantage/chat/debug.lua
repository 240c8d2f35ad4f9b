-- `:VantageDebug`: shows the request that the input and its attachments would make now.
local Attachments = require("vantage.chat.attachments")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

---Formats JSON with indentation. `vim.json.encode` can do that only in Neovim 0.12 and later.
---@param value any
---@param indent string
---@return string
local function pretty(value, indent)
  if type(value) ~= "table" or next(value) == nil then
    return vim.json.encode(value)
  end
  local is_list = vim.islist(value)
  local inner = indent .. "  "
  local items = {}
  for key, child in vim.spairs(value) do
    table.insert(items, inner .. (is_list and "" or vim.json.encode(key) .. ": ") .. pretty(child, inner))
  end
  return (is_list and "[\n%s\n%s]" or "{\n%s\n%s}"):format(table.concat(items, ",\n"), indent)
end

---@param preview { model: string, request: table, tokens: integer }
local function open(preview)
  local buf = window.scratch("wipe")
  api.nvim_buf_set_lines(buf, 0, -1, false, vim.split(pretty(preview.request, ""), "\n", { plain = true }))
  vim.bo[buf].modifiable = false
  vim.cmd.stopinsert()
  vim.cmd.sbuffer({ count = buf, mods = { tab = vim.fn.tabpagenr() } })
  vim.t.vantage_chat = true
  local title = (" The next request to %s · %s"):format(preview.model, Attachments.size({ preview }))
  window.set_prose_options(
    0,
    { conceallevel = 0, winbar = require("vantage.ui.chunks").bar({ { title, "VantageTitle" } }) }
  )
  local function close()
    require("vantage.chat.layout").close(api.nvim_get_current_win())
  end
  require("vantage.ui.keys").bind(buf, { { keys = config.ui.chat.keymaps.close, label = "close", action = close } })
  vim.bo[buf].filetype = "json"
end

---@param chat vantage.Chat
function M.show(chat)
  local conversation = chat.conversation
  local prompt = chat:panel():draft()
  local added = vim.tbl_filter(function(attachment)
    return not attachment.word
  end, chat.attachments:all())
  local run = chat:to_run({ prompt = prompt, added = added, mentioned = (Attachments.from_editor(prompt)) })
  local body = vim.tbl_extend("error", run, { setup = config.setup, env = vim.fn.environ() })
  body.settings = not conversation.session and conversation.model and { model = conversation.model } or nil
  local query = vim.tbl_extend("error", scope.place(), { session = conversation.session })
  client.request({ method = "POST", path = "/v1/preview", query = query, body = body }, function(problem, preview)
    if problem then
      notify.error(problem.detail)
    else
      open(preview)
    end
  end)
end

return M
