-- Drives sia.nvim with its default chat action. The project's permissions approve the tool calls.
local any = { ".*" }
local allow = {
  view = { arguments = { path = any } },
  grep = { arguments = { pattern = any } },
  edit = { arguments = { target_file = any } },
}
vim.fn.mkdir(".sia", "p")
vim.fn.writefile({ vim.json.encode({ permission = { allow = allow } }) }, ".sia/config.json")

local M = { plugins = { "sia.nvim" } }

---@param url string
function M.setup(url)
  local transport = require("sia.provider.openai").completion_compatible(url, "/v1/chat/completions", {
    api_key = function()
      return "mock"
    end,
  })
  require("sia").setup({
    providers = { mock = { implementations = { default = transport }, seed = { mock = { context_window = 1000000 } } } },
    settings = { model = "mock/mock", fast_model = "mock/mock", plan_model = "mock/mock" },
  })
end

---@param prompt string
function M.send(prompt)
  vim.cmd("Sia " .. prompt)
end

---@return integer?
function M.buffer()
  return vim.iter(vim.api.nvim_list_bufs()):find(function(buf)
    return vim.bo[buf].filetype == "sia"
  end)
end

---@param kind "read"|"grep"
---@param argument string
---@return table
function M.tool_call(kind, argument)
  if kind == "grep" then
    return { name = "grep", arguments = { pattern = argument } }
  end
  return { name = "view", arguments = { path = argument } }
end

return M
