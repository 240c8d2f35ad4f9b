-- Shows a walkthrough: a quickfix list whose entries have notes above their lines.
local buffers = require("vantage.editor.buffers")
local client = require("vantage.daemon.client")
local notes = require("vantage.explain.notes")
local notify = require("vantage.ui.notify")
local quickfix = require("vantage.ui.quickfix")
local requests = require("vantage.prompts.request")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

local OWNER = "vantage.walkthrough"

---@return integer group
function M.clear()
  notes.unpin(OWNER)
  return api.nvim_create_augroup(OWNER, {})
end

---@param tour vantage.Tour
function M.show(tour)
  local by_path = {} ---@type table<string, vantage.Note[]>
  for _, stop in ipairs(tour.stops) do
    local path = vim.fs.joinpath(tour.root, stop.file)
    by_path[path] = by_path[path] or {}
    table.insert(by_path[path], { line = stop.line, anchor = stop.anchor, text = stop.description })
  end

  ---@param buf integer
  local function pin(buf)
    local own = by_path[notes.real_path(buf) or ""]
    if own and #notes.pinned(buf, OWNER) == 0 then
      notes.pin(buf, OWNER, vim.deepcopy(own))
    end
  end

  api.nvim_create_autocmd({ "BufReadPost", "BufNewFile" }, {
    group = M.clear(),
    callback = function(event)
      pin(event.buf)
    end,
  })
  vim.iter(buffers.loaded()):each(pin)
  quickfix.show("Vantage walkthrough", tour)
end

function M.load()
  client.request({ method = "GET", path = "/v1/walkthrough", query = scope.place() }, function(problem, tour)
    if problem then
      notify.error(problem.detail)
    else
      M.show(tour)
    end
  end)
end

---@param opts vantage.CommandOpts
function M.generate(opts)
  requests.explore(
    "walkthrough",
    opts,
    { title = "Walkthrough", progress = "Writing a walkthrough…" },
    function(result)
      if #result.walkthrough.stops > 0 then
        M.show(result.walkthrough)
      end
      requests.report(#result.walkthrough.stops, "stop", result.skipped)
    end
  )
end

return M
