-- Completes the names of models and providers. It uses the daemon's last answer, and never waits for a new one.
local client = require("vantage.daemon.client")
local daemon_query = require("vantage.daemon.query")

local M = {}

local FRESH_MS = 60000

---@type table<string, { names: string[], asked_at: integer }?>
local known = {}

---Presses the completion key again, if the command line has not changed since the first press found nothing.
---@param line string
local function retry(line)
  if vim.fn.getcmdtype() == ":" and vim.fn.getcmdline() == line then
    vim.api.nvim_feedkeys(vim.fn.nr2char(vim.o.wildchar), "t", false)
  end
end

---@param path string
---@param names_in fun(body: any): string[]
---@return fun(lead: string, line: string): string[]
local function from(path, names_in)
  return function(lead, line)
    local list = known[path] or { names = {}, asked_at = -FRESH_MS }
    known[path] = list
    if vim.uv.now() - list.asked_at >= FRESH_MS then
      list.asked_at = vim.uv.now()
      client.request(daemon_query.request(path), function(problem, body)
        local was_empty = #list.names == 0
        list.names = problem and list.names or names_in(body)
        if was_empty and #list.names > 0 then
          retry(line)
        end
      end)
    end
    return vim.tbl_filter(function(name)
      return name:lower():find(lead:lower(), 1, true) ~= nil
    end, list.names)
  end
end

---@param items { name: string }[]
---@return string[]
local function names(items)
  return vim.tbl_map(function(item)
    return item.name
  end, items)
end

M.model = from("/v1/models", function(listing)
  return vim.list_extend(names(listing.presets), names(listing.models))
end)

M.provider = from("/v1/providers", function(providers)
  return names(providers.items)
end)

---Forgets the names, because a login or a logout changes which models are available.
function M.forget()
  known = {}
end

return M
