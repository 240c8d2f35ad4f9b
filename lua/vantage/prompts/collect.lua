-- `vantage.prompt()`: the prompt float for other plugins. They get the text, and no run starts.
local client = require("vantage.daemon.client")
local prompt = require("vantage.prompts.float")

local M = {}

---@param opts vantage.PromptOpts
function M.open(opts)
  vim.validate("opts", opts, "table")
  vim.validate("on_submit", opts.on_submit, "function")
  local root = opts.params and opts.params.workspaceRoot

  ---@param text string
  ---@param runtime vantage.Runtime?
  local function on_submit(text, runtime)
    if not root or not text:find("%f[%w@/][@/]") then
      return opts.on_submit(text, runtime)
    end
    local request = { method = "POST", path = "/v1/references", query = { workspace = root }, body = { text = text } }
    client.request(request, function(problem, expanded)
      opts.on_submit(problem and text or expanded.text, runtime)
    end)
  end

  prompt.open(vim.tbl_extend("force", opts, { on_submit = on_submit }))
end

return M
