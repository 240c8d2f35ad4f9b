-- Lets `setup()` change a built-in action, or copy it under another name. The prompts are in the daemon.
local M = {}

---@alias vantage.ActionChanges vantage.ActionSpec|{ chat: boolean? }

---@param name string
---@return fun(changes?: vantage.ActionChanges): vantage.ActionSpec
local function built_in(name)
  return function(changes)
    local action = vim.tbl_extend("force", { extends = name }, changes or {})
    action.mode = action.mode or action.chat and "chat" or nil
    action.chat = type(action.chat) == "table" and action.chat or nil
    return action
  end
end

M.commit = built_in("commit")
M.doc = built_in("doc")
M.explain = built_in("explain")
M.fix = built_in("fix")
M.refactor = built_in("refactor")
M.tests = built_in("tests")

return M
