-- `:VantageResource`: picks a resource of an MCP server, and mentions it in the chat's input.
local chunks = require("vantage.ui.chunks")
local notify = require("vantage.ui.notify")
local requests = require("vantage.mcp.requests")

local M = {}

---@param resource vantage.McpItem?
local function mention(resource)
  if resource then
    local panel = require("vantage.chat").current():show()
    local draft = panel:draft()
    require("vantage.prompts.input").write(panel.input, (draft == "" and "" or draft .. " ") .. resource.name .. " ")
    panel:focus()
    vim.cmd.redraw()
  end
end

---@param opts vantage.Args `args` names the server. If it is empty, the user picks one.
function M.pick(opts)
  requests.choose(opts.args, function(name)
    requests.catalog(name, function(catalog)
      if #catalog.resources == 0 then
        return notify.info(("The MCP server %s has no resources."):format(chunks.line(name)))
      end
      vim.ui.select(catalog.resources, {
        prompt = "Attach a resource",
        kind = "vantage.resource",
        format_item = function(resource)
          return chunks.line(resource.name .. " · " .. resource.description)
        end,
      }, mention)
    end)
  end)
end

return M
