-- The commands of the chat and of models.

---@param module string
---@param name string
---@return fun(lead: string, line: string): string[]
local function lazily(module, name)
  return function(lead, line)
    return require(module)[name](lead, line)
  end
end

local providers = lazily("vantage.models.complete", "provider")
local slash_names = lazily("vantage.actions.complete", "name")

---@type vantage.CommandGroup
return {
  commands = {
    chat = {
      "Vantage",
      {
        desc = "Open the chat, and send a prompt; with !, write in place",
        nargs = "*",
        range = true,
        bang = true,
        complete = slash_names,
      },
    },
    new_chat = {
      "VantageNew",
      {
        desc = "Start a new chat; with !, beside this one",
        nargs = "*",
        range = true,
        bang = true,
        complete = slash_names,
      },
    },
    toggle = { "VantageToggle", { desc = "Show or hide the chat", bar = true } },
    fork = { "VantageFork", { desc = "Copy the conversation into another chat", bar = true } },
    debug = { "VantageDebug", { desc = "Show the chat's next request", bar = true } },
    cmd = { "VantageCmd", { desc = "Write an Ex command into the command line", nargs = "*" } },
    add = {
      "VantageAdd",
      {
        desc = "Add a file, an image or code to the next prompt",
        nargs = "*",
        range = true,
        bang = true,
        complete = lazily("vantage.chat.add", "complete"),
      },
    },
    model = {
      "VantageModel",
      { desc = "Choose the model", nargs = "?", complete = lazily("vantage.models.complete", "model") },
    },
    login = { "VantageLogin", { desc = "Log in to a provider", nargs = "?", complete = providers } },
    logout = { "VantageLogout", { desc = "Forget a stored login", nargs = "?", complete = providers } },
    usage = { "VantageUsage", { desc = "Show tokens and cost by day, model and workspace", nargs = "?" } },
  },
  plugs = { toggle = { "vantage-toggle", "Show or hide the chat" } },
  operators = {
    add = { "vantage-add", "Add lines to the next prompt" },
    chat = { "vantage-chat", "Write a prompt about lines" },
    explain = { "vantage-explain", "Explain lines" },
    question = { "vantage-question", "Ask about lines" },
    edit = { "vantage-edit", "Change lines" },
  },
}
