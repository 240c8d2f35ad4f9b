-- `:VantageMenu`: lists what can be done here and now, each with its key, through `vim.ui.select`.
local commands = require("vantage.commands")
local config = require("vantage.config")
local items = require("vantage.commands.menu_items")
local keys = require("vantage.ui.keys")
local list = require("vantage.commands.list")
local scope = require("vantage.editor.scope")

local api = vim.api
local M = {}

---@alias vantage.MenuChoice { label: string, key: string, run: fun() }

---@param name string
---@param mode "n"|"x"
---@return string key The user's mapping for the function, or else its Ex command.
local function key_of(name, mode)
  local entry = list[name]
  local targets = { [commands.functions[name]] = true } ---@type table<string|function, true>
  if entry.plug or entry.operator then
    targets[("<Plug>(%s)"):format(entry.plug or entry.operator)] = true
  end
  if entry.command then
    targets[("<Cmd>%s<CR>"):format(entry.command)] = true
    targets[(":%s<CR>"):format(entry.command)] = true
  end
  return keys.global_key(mode, targets) or entry.command and ":" .. entry.command or ""
end

---@param choices vantage.MenuChoice[]
---@param prompt string
local function pick(choices, prompt)
  local win = api.nvim_get_current_win()
  local width = 0
  for _, choice in ipairs(choices) do
    width = math.max(width, #choice.label)
  end
  local function format_item(choice)
    return vim.trim(choice.label .. (" "):rep(width - #choice.label + 2) .. choice.key)
  end
  vim.ui.select(choices, { prompt = prompt, kind = "vantage.menu", format_item = format_item }, function(choice)
    -- Some pickers run this callback before they have closed their window.
    vim.schedule(function()
      if choice and vim.fn.win_gotoid(win) == 1 then
        choice.run()
      end
    end)
  end)
end

---Lists every Ex command. The chosen one is put in the command line, where the user can add arguments.
local function pick_command()
  local choices = {}
  for _, entry in pairs(list) do
    local function run()
      api.nvim_feedkeys(":" .. entry.command .. (entry.nargs and " " or ""), "n", false)
    end
    choices[#choices + 1] = entry.command and { label = ":" .. entry.command, key = entry.desc, run = run }
  end
  table.sort(choices, function(one, other)
    return one.label < other.label
  end)
  pick(choices, "Vantage commands")
end

---@param opts vantage.CommandOpts
function M.open(opts)
  local source, first, last = scope.lines(opts)
  local range = source ~= "cursor" and { range = 2, line1 = first, line2 = last } or nil
  if source == "visual" then
    vim.cmd.normal({ vim.keycode("<Esc>"), bang = true })
  end
  local chat = package.loaded["vantage.chat"] and require("vantage.chat").current()
  local context = { in_file = vim.bo.buftype == "", chat = chat } ---@type vantage.MenuContext
  local choices = {} ---@type vantage.MenuChoice[]
  for _, item in ipairs(items) do
    local name = item[1]
    local chat_key = chat and chat:has_cursor() and keys.list(config.ui.chat.keymaps[item.chat_key or ""])[1]
    local function run()
      if not name then
        return require("vantage.chat.keymaps")[item.chat_key].run(chat)
      end
      commands.functions[name](list[name].range and range or { range = 0 })
    end
    if not item.when or item.when(context) then
      local mode = range and name and list[name].range and "x" or "n"
      table.insert(choices, { label = item[2], key = chat_key or name and key_of(name, mode) or "", run = run })
    end
  end
  table.insert(choices, { label = "All commands…", key = "", run = pick_command })
  pick(choices, "Vantage")
end

return M
