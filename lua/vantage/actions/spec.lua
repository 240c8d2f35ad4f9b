-- An action's callbacks, run for one target. What is left is data, which the daemon takes.
local M = {}

---The daemon has no use for these.
local OF_EDITOR = { "capture", "chat", "diff", "enabled", "filetypes", "hidden", "is_own" }

---@param value any
---@param ctx vantage.ActionContext
---@return any
local function computed(value, ctx)
  if vim.is_callable(value) then
    return value(ctx)
  end
  return value
end

---@param action vantage.Known
---@param ctx vantage.ActionContext
---@return string? why_not
function M.obstacle(action, ctx)
  local filetypes = action.filetypes or {}
  if action.enabled ~= nil and not computed(action.enabled, ctx) then
    return "is not available here"
  elseif #filetypes > 0 and not vim.list_contains(filetypes, vim.bo[ctx.buf].filetype) then
    return "is for buffers of the filetype " .. table.concat(filetypes, " or ")
  end
end

---Selects what the action's `capture` finds.
---@param action vantage.Known
---@param ctx vantage.ActionContext
function M.capture(action, ctx)
  local capture = action.capture
  if ctx.mode == "v" or not capture or type(capture) == "table" and #capture == 0 then
    return
  end
  if type(capture) ~= "function" then
    capture = require("vantage.capture").treesitter(capture)
  end
  local found = capture(ctx)
  if found then
    local count = vim.api.nvim_buf_line_count(ctx.buf)
    assert(1 <= found[1] and found[1] <= found[2] and found[2] <= count, "`capture` gave lines that the buffer lacks")
    ctx.mode, ctx.pos = "v", { found[1], found[2] }
  end
end

---@param given any A list, or one instruction.
---@param ctx vantage.ActionContext
---@param only_system boolean
---@return table[]?
local function instructions(given, ctx, only_system)
  if given == nil then
    return nil
  end
  local sent = {}
  for _, instruction in ipairs(vim.islist(given) and given or { given }) do
    local item = vim.is_callable(instruction) and { content = instruction, hide = true } or instruction
    if type(item) ~= "table" or item.content == nil then
      table.insert(sent, item)
    elseif item.role == "system" or not only_system then
      local content = computed(item.content, ctx)
      content = type(content) == "table" and table.concat(content, "\n") or content
      local texts = { content = content, description = computed(item.description, ctx) }
      sent[#sent + 1] = content and content ~= "" and vim.tbl_extend("force", item, texts) or nil
    end
    if item == "system_info" and not only_system then
      table.insert(sent, { role = "user", content = "Editor: Neovim " .. tostring(vim.version()), hide = true })
    end
  end
  return sent
end

---@param insert vantage.InsertSpec
---@param ctx vantage.ActionContext
---@return table
local function insertion(insert, ctx)
  local sent, placement = vim.tbl_extend("force", vim.empty_dict(), insert), computed(insert.placement, ctx)
  sent.placement, sent.post_process = placement, nil
  if type(placement) == "table" then
    local lines = { start = ctx.pos[1], ["end"] = ctx.pos[2], cursor = ctx.cursor[1] }
    sent.placement, sent.line = placement[1], lines[placement[2]] or placement[2]
  end
  return sent
end

---@param action vantage.Known
---@param ctx vantage.ActionContext
---@param is_follow_up boolean Only what holds for a whole conversation is needed.
---@return table action As the daemon has it.
function M.encode(action, ctx, is_follow_up)
  local sent = vim.tbl_extend("force", action, {}) ---@type table
  for _, key in ipairs(OF_EDITOR) do
    sent[key] = nil
  end
  sent.system = instructions(action.system, ctx, false)
  sent.instructions = instructions(action.instructions, ctx, is_follow_up)
  sent.insert = action.insert and insertion(action.insert, ctx)
  local is_data, cause = pcall(vim.json.encode, sent)
  return is_data and sent or error("a function is where a value must be: " .. cause, 0)
end

---Whether it sets the tone of a whole conversation, and so needs one of its own.
---@param action table As the daemon has it.
---@return boolean
function M.is_standing(action)
  local has_system = vim.iter(action.instructions or {}):any(function(item)
    return item.role == "system" or (type(item) == "string" and item or item.name or ""):find("^%a+_system$") ~= nil
  end)
  local is_tuned = action.model or action.temperature or action.tools or action.ignore_tool_confirm
  return has_system or #(action.system or {}) > 0 or is_tuned ~= nil and is_tuned ~= false
end

return M
