-- `:VantageResource`.
local ask = require("vantage.mcp.ask")
local chunks = require("vantage.ui.chunks")
local notify = require("vantage.ui.notify")

local M = {}

---@param resource vantage.McpItem?
local function mention(resource)
  if resource then
    local panel = require("vantage.chat").current():show()
    local draft = panel:draft()
    require("vantage.ui.input").write(panel.input, (draft == "" and "" or draft .. " ") .. resource.name .. " ")
    panel:focus()
    vim.cmd.redraw()
  end
end

---@param server string Empty to pick one.
function M.pick(server)
  ask.choose(server, function(name)
    ask.offer(name, function(offer)
      if #offer.resources == 0 then
        return notify.info(("The MCP server %s has no resources."):format(chunks.line(name)))
      end
      vim.ui.select(offer.resources, {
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
