-- Shows a review's findings as diagnostics and as a quickfix list. The daemon computes their current lines.
local buffers = require("vantage.editor.buffers")
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")

local api = vim.api
local M = {}

local NAMESPACE = api.nvim_create_namespace("vantage.findings")
local GROUP = "vantage.findings"
local DEBOUNCE_MS = 150
local SEVERITIES = {
  error = { vim.diagnostic.severity.ERROR, "E" },
  warning = { vim.diagnostic.severity.WARN, "W" },
  note = { vim.diagnostic.severity.INFO, "N" },
}

---@class vantage.Finding
---@field id string
---@field severity "error"|"warning"|"note"
---@field title string
---@field description string
---@field file string
---@field side "left"|"right"
---@field line integer The line in the version that was reviewed.
---@field anchor string
---@field current_line? integer
---@field verified? boolean
---@field proof? string
---@field still_open boolean
---@field outdated boolean
---@field fix? { line: integer, removed: string[], added: string[] }

---@alias vantage.PullRequestLink { number: integer, url: string, title: string }
---@alias vantage.LeftOut { file: string, reason: string }

---@class vantage.Review
---@field id string Empty if there was nothing to review.
---@field created_at? string
---@field root string
---@field pull_request? vantage.PullRequestLink
---@field summary string
---@field reading_order string[]
---@field fixed vantage.Finding[]
---@field dropped string[]
---@field warnings string[]
---@field repository string
---@field title string
---@field comparison table
---@field reviewed string[]
---@field left_out vantage.LeftOut[]
---@field complete boolean
---@field findings vantage.Finding[]
---@field dismissed integer
---@field skipped string[]

---@type vantage.Review?
M.shown = nil
---@type vantage.Review? The earlier review that the user has picked.
M.chosen = nil

local list ---@type integer? The id of the review's quickfix list.
local timer = assert(vim.uv.new_timer())

---@param finding vantage.Finding
---@return string
function M.headline(finding)
  return table.concat({
    chunks.line(finding.title),
    finding.fix and " [fix]" or "",
    finding.still_open and " [still open]" or "",
    finding.verified == false and " [unverified]" or "",
    finding.proof and " [shown by a test]" or "",
  })
end

---The route of the review to show for a folder.
---@param folder string
---@return string
function M.route(folder)
  return M.chosen and vim.fs.relpath(M.chosen.root, folder) and "/v1/reviews/" .. M.chosen.id or "/v1/review"
end

---@param path string?
---@return vantage.Finding[]
function M.of(path)
  return vim.tbl_filter(function(finding)
    return vim.fs.joinpath(M.shown.root, finding.file) == path
  end, M.shown and M.shown.findings or {})
end

---@param buf integer
local function draw(buf)
  local diagnostics = {} ---@type vim.Diagnostic[]
  for _, finding in ipairs(M.of(buffers.real(buf))) do
    local row = finding.current_line and finding.current_line - 1
    local text = row and api.nvim_buf_get_lines(buf, row, row + 1, false)[1]
    if text then
      table.insert(diagnostics, {
        lnum = row,
        col = #text:match("^%s*"),
        end_col = #text,
        severity = SEVERITIES[finding.severity][1],
        source = "vantage",
        message = M.headline(finding) .. "\n" .. finding.description:gsub("[%z\1-\9\11-\31\127]", " "),
      })
    end
  end
  if #diagnostics > 0 or #vim.diagnostic.get(buf, { namespace = NAMESPACE }) > 0 then
    vim.diagnostic.set(NAMESPACE, buf, diagnostics)
  end
end

---@param review vantage.Review
---@return vim.quickfix.entry[]
local function entries(review)
  local items = vim.tbl_map(function(finding)
    -- The quickfix window hides the type of an entry that has no line, so the text names the severity.
    local absence = ("[%s, %s] "):format(
      finding.severity,
      finding.side == "left" and "removed line" or "no such line now"
    )
    return {
      filename = vim.fs.joinpath(review.root, finding.file),
      lnum = finding.current_line,
      valid = 1,
      type = SEVERITIES[finding.severity][2],
      text = (finding.current_line and "" or absence) .. M.headline(finding),
      user_data = { vantage_finding = finding.id },
    }
  end, review.findings)
  ---@param text string
  local function add(text)
    table.insert(items, { text = chunks.line(text) })
  end
  for line in vim.gsplit(review.summary, "\n+", { trimempty = true }) do
    add(line)
  end
  if #review.reading_order > 1 then
    add("Reading order: " .. table.concat(review.reading_order, ", "))
  end
  for _, finding in ipairs(review.fixed) do
    add(("Fixed in %s: %s"):format(finding.file, finding.title))
  end
  for _, it in ipairs(review.left_out) do
    add(("Left out %s: %s"):format(it.file, it.reason))
  end
  for _, err in ipairs(review.skipped) do
    add("Skipped " .. err)
  end
  for _, cause in ipairs(review.dropped) do
    add("The second pass dropped " .. cause)
  end
  vim.tbl_map(add, review.warnings)
  return items
end

---Redraws the review, and its list if it has one. No window opens.
---@param review vantage.Review
function M.update(review)
  local is_new = not M.shown or M.shown.root ~= review.root
  local differs = not is_new and not vim.deep_equal(M.shown.findings, review.findings)
  M.shown = review
  vim.tbl_map(draw, buffers.loaded())
  if is_new then
    list = nil
    api.nvim_create_autocmd({ "BufReadPost", "BufWritePost", "TextChanged", "InsertLeave" }, {
      group = api.nvim_create_augroup(GROUP, {}),
      callback = function(event)
        if #M.of(buffers.real(event.buf)) > 0 then
          timer:start(event.event == "BufReadPost" and 0 or DEBOUNCE_MS, 0, vim.schedule_wrap(M.refresh))
        end
      end,
    })
  elseif list and differs then
    local index = math.min(vim.fn.getqflist({ id = list, idx = 0 }).idx, #review.findings)
    vim.fn.setqflist({}, "r", { id = list, items = entries(review), idx = index > 0 and index or nil })
  end
end

function M.refresh()
  local before = M.shown
  if before then
    local request = { method = "GET", path = M.route(before.root), query = { workspace = before.root } }
    client.request_passively(request, function(problem, review)
      if M.shown and M.shown.root == before.root and not problem then
        M.update(review)
      end
    end)
  end
end

---Draws the review, and lists its findings and omissions in the quickfix window. The cursor stays where it is.
---@param review vantage.Review
---@param is_chosen? boolean
function M.show(review, is_chosen)
  M.chosen = is_chosen and review or nil
  M.update(review)
  local items = entries(review)
  local is_current = list == vim.fn.getqflist({ id = 0 }).id
  local title = "Vantage review: " .. chunks.line(review.title)
  if is_current then
    vim.fn.setqflist({}, "r", { title = title, items = items })
  elseif #items > 0 then
    vim.fn.setqflist({}, " ", { title = title, items = items, nr = "$" })
    list = vim.fn.getqflist({ id = 0 }).id
  end
  if #items > 0 then
    require("vantage.ui.quickfix").open(#items)
  end
end

function M.hide()
  M.shown = nil
  M.chosen = nil
  api.nvim_create_augroup(GROUP, {})
  vim.diagnostic.reset(NAMESPACE)
end

return M
