-- Completes the arguments of Ex commands. Each function has the signature of `:command-completion-customlist`.

local M = {}

---@alias vantage.Completer fun(lead: string, line: string, position: integer): string[]

---@param words string[]
---@param lead string
---@return string[]
local function starting_with(words, lead)
  return vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, words)
end

---@param words string[]
---@return vantage.Completer
local function any_argument(words)
  return function(lead)
    return starting_with(words, lead)
  end
end

---@param words string[]
---@return vantage.Completer
local function first_argument(words)
  return function(lead, line, position)
    local is_first = line:sub(1, position):match("^.-Vantage%a*!?%s+%S*$")
    return is_first and starting_with(words, lead) or {}
  end
end

---@param module string
---@param name string
---@return vantage.Completer
local function from_module(module, name)
  return function(...)
    return require("vantage." .. module)[name](...)
  end
end

M.runtime = first_argument({ "runtime=agent", "runtime=completion" })
M.agent = first_argument({ "login", "mode", "model", "options", "sessions" })
M.answer = first_argument({ "prompt", "accept", "decline", "preview" })
M.undo = first_argument({ "unknown" })
M.apply = first_argument({ "all" })
M.servers = first_argument({ "login", "logout", "restart", "show" })
M.review = any_argument({ "--staged", "--pr", "--commit", "--path", "--full", "--prove", "HEAD", "WORKTREE" })
M.lens = any_argument({ "general", "learning", "review" })
M.annotate = any_argument({ "line", "visible", "buffer", "runtime=agent", "runtime=completion" })
M.slash_name = from_module("chat.complete", "name")
M.attachment = from_module("chat.add", "complete")
M.model = from_module("models.complete", "model")
M.provider = from_module("models.complete", "provider")

---@type vantage.Completer
function M.terminal_agent(lead)
  return starting_with(require("vantage.agents.terminal.programs").available(), lead)
end

return M
