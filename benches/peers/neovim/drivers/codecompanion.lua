-- Drives codecompanion.nvim with its `agent` tool group and its own auto-approval (YOLO mode).
local M = { plugins = { "plenary.nvim", "codecompanion.nvim" } }
local chat

---@param url string
function M.setup(url)
  require("codecompanion").setup({
    adapters = {
      http = {
        mock = function()
          return require("codecompanion.adapters").extend("openai_compatible", {
            env = { url = url, api_key = "mock" },
            schema = { model = { default = "mock", choices = { "mock" } } },
          })
        end,
      },
    },
    interactions = { chat = { adapter = "mock" }, background = { adapter = "mock" } },
  })
end

---@param prompt string
function M.send(prompt)
  if not chat then
    chat = require("codecompanion").chat({ yolo_mode = true })
    prompt = "@{agent} " .. prompt
  end
  vim.api.nvim_buf_set_lines(chat.bufnr, -1, -1, false, { prompt })
  chat:submit()
end

---@return integer?
function M.buffer()
  return chat and chat.bufnr
end

---@param kind "read"|"grep"
---@param argument string
---@return table
function M.tool_call(kind, argument)
  if kind == "grep" then
    return { name = "grep_search", arguments = { query = argument } }
  end
  return {
    name = "read_file",
    arguments = { filepath = argument, start_line_number_base_zero = 0, end_line_number_base_zero = -1 },
  }
end

return M
