-- Shows one approval in full, and takes the user's answer.
require("vantage.changes.highlights")
local chunks = require("vantage.ui.chunks")
local notifiers = require("vantage.approvals.notifiers")
local sheet = require("vantage.ui.sheet")

local M = {}

---@alias vantage.Decide fun(decision: "allow"|"always"|"deny", reason: string?)

local DIFF_GROUPS = { ["+"] = "VantageAdded", ["-"] = "VantageRemoved", ["@"] = "VantageMuted" }

---@param decide vantage.Decide
local function deny_with_reason(decide)
  vim.ui.input({ prompt = "Tell the model why: " }, function(reason)
    if reason then
      decide("deny", reason)
    end
  end)
end

---@param approval vantage.Approval
---@param with_diff boolean
---@return vantage.SheetLine[]
local function describe(approval, with_diff)
  local lines = { { approval.title, notifiers.GROUPS[approval.risk] }, { approval.reason, "VantageMuted" } }
  table.insert(lines, { "In " .. vim.fn.fnamemodify(approval.workspace, ":~"), "VantageMuted" })
  if approval.rule then
    table.insert(lines, { "Always saves the rule: " .. approval.rule })
  end
  if with_diff and approval.diff then
    table.insert(lines, { "" })
    local in_header = true
    for line in vim.gsplit(approval.diff:gsub("\n$", ""), "\r?\n") do
      in_header = in_header and not vim.startswith(line, "@@")
      table.insert(lines, { line, in_header and "VantageMuted" or DIFF_GROUPS[line:sub(1, 1)], not in_header })
    end
  end
  return lines
end

---@param approval vantage.Approval
---@param decide vantage.Decide
---@param opts { diff: boolean, unasked: boolean? }
---@return fun() close
function M.open(approval, decide, opts)
  local choices = { ---@type vantage.Binding[]
    {
      keys = "y",
      label = "allow",
      action = function()
        decide("allow")
      end,
    },
    {
      keys = approval.rule and "A" or false,
      label = "always",
      action = function()
        decide("always")
      end,
    },
    {
      keys = "n",
      label = "deny",
      action = function()
        decide("deny")
      end,
    },
    {
      keys = "r",
      label = "deny with a reason",
      action = function()
        deny_with_reason(decide)
      end,
    },
  }
  return sheet.open({
    title = "Approve · " .. approval.conversation,
    filetype = "vantage_approval",
    lines = describe(approval, opts.diff),
    choices = choices,
    unasked = opts.unasked,
  })
end

---Asks through `vim.ui.select`.
---@param approval vantage.Approval
---@param decide vantage.Decide
function M.select(approval, decide)
  local choices = { { "Allow", "allow" }, { "Deny", "deny" }, { "Deny with a reason" } }
  if approval.rule then
    table.insert(choices, 2, { "Always allow: " .. chunks.line(approval.rule), "always" })
  end
  vim.ui.select(choices, {
    prompt = chunks.line(approval.title),
    kind = "vantage_approval",
    format_item = function(choice)
      return choice[1]
    end,
  }, function(choice)
    if choice and choice[2] then
      decide(choice[2])
    elseif choice then
      deny_with_reason(decide)
    end
  end)
end

return M
