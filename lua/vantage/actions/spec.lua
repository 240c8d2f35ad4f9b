-- Evaluates an action's callbacks for one target. The result is plain data that the daemon accepts.
local M = {}

---The keys of an action that only the editor uses.
local EDITOR_KEYS = { "capture", "chat", "diff", "enabled", "filetypes", "hidden", "is_from_setup" }

---@param value any
---@param ctx vantage.ActionContext
---@return any
local function evaluate(value, ctx)
  if vim.is_callable(value) then
    return value(ctx)
  end
  return value
end

---@param action vantage.ResolvedAction
---@param ctx vantage.ActionContext
---@return string? why_not
function M.why_unavailable(action, ctx)
  local filetypes = action.filetypes or {}
  if action.enabled ~= nil and not evaluate(action.enabled, ctx) then
    return "is not available here"
  elseif #filetypes > 0 and not vim.list_contains(filetypes, vim.bo[ctx.buf].filetype) then
    return "is for buffers of the filetype " .. table.concat(filetypes, " or ")
  end
end

---Selects in `ctx` the lines that the action's `capture` finds.
---@param action vantage.ResolvedAction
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
    assert(1 <= found[1] and found[1] <= found[2] and found[2] <= count, "`capture` returned lines outside the buffer")
    ctx.mode = "v"
    ctx.pos = { found[1], found[2] }
  end
end

---@param given any A list of instructions, or one instruction.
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
      local content = evaluate(item.content, ctx)
      content = type(content) == "table" and table.concat(content, "\n") or content
      local texts = { content = content, description = evaluate(item.description, ctx) }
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
  local sent = vim.tbl_extend("force", vim.empty_dict(), insert)
  local placement = evaluate(insert.placement, ctx)
  sent.placement = placement
  sent.post_process = nil
  if type(placement) == "table" then
    local lines = { start = ctx.pos[1], ["end"] = ctx.pos[2], cursor = ctx.cursor[1] }
    sent.placement = placement[1]
    sent.line = lines[placement[2]] or placement[2]
  end
  return sent
end

---@param action vantage.ResolvedAction
---@param ctx vantage.ActionContext
---@param is_follow_up boolean If true, only the system instructions are kept.
---@return table action The action in the daemon's format.
function M.encode(action, ctx, is_follow_up)
  local sent = vim.tbl_extend("force", action, {}) ---@type table
  for _, key in ipairs(EDITOR_KEYS) do
    sent[key] = nil
  end
  sent.system = instructions(action.system, ctx, false)
  sent.instructions = instructions(action.instructions, ctx, is_follow_up)
  sent.insert = action.insert and insertion(action.insert, ctx)
  local is_data, cause = pcall(vim.json.encode, sent)
  return is_data and sent or error("it has a function where a plain value is needed: " .. cause, 0)
end

---Keeps the name or the role of each instruction, without running its callbacks.
---@param given any A list of instructions, or one instruction.
---@return any[]?
local function outline_instructions(given)
  return given
    and vim.tbl_map(function(item)
      if type(item) == "string" then
        return item
      elseif type(item) ~= "table" then
        return { content = "(not evaluated)" }
      end
      return item.name and { name = item.name } or { role = item.role, content = "(not evaluated)" }
    end, vim.islist(given) and given or { given })
end

---Returns what the daemon needs to choose between actions. No callback runs, since the target is not known yet.
---@param name string
---@param action vantage.ActionSpec|false
---@return table
function M.outline(name, action)
  if not action then
    return { name = name, enabled = false }
  end
  local outline = { name = name, enabled = action.enabled ~= false }
  for _, key in ipairs({ "extends", "mode", "input", "model", "temperature", "tools", "ignore_tool_confirm" }) do
    outline[key] = action[key]
  end
  outline.system = outline_instructions(action.system)
  outline.instructions = outline_instructions(action.instructions)
  -- A value that is not data must not block other prompts. It is reported when this action runs.
  return pcall(vim.json.encode, outline) and outline or { name = name }
end

return M
