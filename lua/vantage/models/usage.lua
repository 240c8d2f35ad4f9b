-- `:VantageUsage`: shows the chart that the daemon lays out.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local float = require("vantage.ui.float")
local keys = require("vantage.ui.keys")
local notify = require("vantage.ui.notify")
local window = require("vantage.ui.window")

local api = vim.api
local M = {}

local MAX_WIDTH = 110
local GROUPS = { heading = "VantageTitle", bar = "VantageBusy", muted = "VantageMuted", plain = "NormalFloat" }
local namespace = api.nvim_create_namespace("vantage.usage")

---@param buf integer
---@param chart { text: string, style: string }[][]
local function write(buf, chart)
  vim.bo[buf].modifiable = true
  api.nvim_buf_set_lines(buf, 0, -1, false, {})
  for row, spans in ipairs(chart) do
    local line = vim.tbl_map(function(span)
      return { span.text, GROUPS[span.style] }
    end, spans)
    api.nvim_buf_set_lines(buf, row - 1, -1, false, { chunks.text(line) })
    local column = 0
    for _, chunk in ipairs(line) do
      api.nvim_buf_set_extmark(buf, namespace, row - 1, column, { end_col = column + #chunk[1], hl_group = chunk[2] })
      column = column + #chunk[1]
    end
  end
  vim.bo[buf].modifiable = false
end

---@param opts vantage.Args `args` is a number of days, or empty for the daemon's default.
function M.show(opts)
  local days = opts.args
  local buf = window.scratch("wipe")
  local function close()
    api.nvim_buf_delete(buf, { force = true })
  end
  local bindings = { { keys = config.ui.output.actions.close, label = "close", action = close } }
  keys.bind(buf, bindings)
  local win ---@type integer
  local function draw()
    float.label(win, "Usage", bindings)
    local query = { days = days ~= "" and days or nil, width = api.nvim_win_get_width(win), zone = vim.env.TZ }
    client.request({ method = "GET", path = "/v1/usage", query = query }, function(problem, report)
      if not (api.nvim_win_is_valid(win) and api.nvim_buf_is_valid(buf)) then
        return
      elseif problem then
        close()
        return notify.error(problem.detail)
      end
      write(buf, report.chart)
      window.fit(win, 1, float.max_height())
    end)
  end
  win = float.open(buf, MAX_WIDTH, draw)
  window.set(win, { wrap = false })
  vim.bo[buf].filetype = "vantage_usage"
  draw()
end

return M
