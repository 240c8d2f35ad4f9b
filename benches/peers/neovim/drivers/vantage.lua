-- Drives Vantage with its default chat.
local M = { plugins = { "vantage" } }

local home = vim.fs.joinpath(vim.env.HOME, "vantage")
assert(vim.uv.fs_mkdir(home, tonumber("700", 8)))
vim.env.VANTAGE_HOME = home

---@param url string
function M.setup(url)
  require("vantage").setup({
    model = "mock/mock",
    providers = { mock = { api = "openai-chat", base_url = url .. "/v1", context_window = 1000000 } },
    permission = { allow = { edit = { arguments = { path = { ".*" } } } } },
  })
end

---@param prompt string
function M.send(prompt)
  vim.cmd("Vantage " .. prompt)
end

---@return integer?
function M.buffer()
  return vim.iter(vim.api.nvim_list_bufs()):find(function(buf)
    return vim.bo[buf].filetype == "vantage"
  end)
end

---@param kind "read"|"grep"
---@param argument string
---@return table
function M.tool_call(kind, argument)
  if kind == "grep" then
    return { name = "grep", arguments = { pattern = argument } }
  end
  return { name = "read", arguments = { path = argument } }
end

return M
