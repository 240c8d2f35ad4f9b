-- Shows the chat's keys, as the user has configured them.
local config = require("vantage.config")
local keymaps = require("vantage.chat.keymaps")

local M = {}

local SECTIONS = {
  { "In the input", "input" },
  { "In the empty input, while a call waits", "waiting" },
  { "In the transcript", "transcript" },
  { "In both" },
}

function M.show()
  local lines = {} ---@type vantage.DialogLine[]
  local all = vim.tbl_extend("error", keymaps, {
    history_prev = { about = "older prompt", only = "input" },
    history_next = { about = "newer prompt", only = "input" },
    allow = { about = "allow the call", only = "waiting" },
    allow_conversation = { about = "allow edits for this conversation", only = "waiting" },
    allow_always = { about = "always allow such calls in this project", only = "waiting" },
    deny = { about = "deny the call", only = "waiting" },
  })
  for _, section in ipairs(SECTIONS) do
    table.insert(lines, { section[1], "VantageTitle" })
    for name, action in vim.spairs(all) do
      local keys = config.ui.chat.keymaps[name]
      if keys and action.only == section[2] then
        table.insert(
          lines,
          { ("  %-10s %s"):format(type(keys) == "table" and table.concat(keys, " ") or keys, action.about) }
        )
      end
    end
  end
  require("vantage.ui.dialog").open({ title = "Chat keys", filetype = "vantage_keys", lines = lines, choices = {} })
end

return M
