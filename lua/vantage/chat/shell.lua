-- Sends a prompt that the user has typed with a `!` at its start. The daemon runs the rest as a shell command.
local scope = require("vantage.editor.scope")

local M = {}

---The attachments stay for the next prompt. Only the chat's input may call this, since other text can come from a file.
---@param chat vantage.Chat
---@param text string
---@param steer? boolean
function M.send(chat, text, steer)
  local conversation = chat.conversation
  local place = scope.place()
  conversation:submit({ prompt = text, steer = steer, args = { typed = true } }, place, function(problem, accepted)
    if problem then
      chat:panel():restore(text, true)
      return conversation:show_problem(problem)
    end
    chat.typed_commands[accepted.id] = true
    require("vantage.prompts.history").record({ kind = "shell", text = text, place = place })
  end)
  chat:show():follow()
end

return M
