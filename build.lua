-- Installs the `vantage` program. lazy.nvim runs this after each install and update. To run it by hand: `nvim -l
-- build.lua`.
local root = vim.fn.fnamemodify(debug.getinfo(1, "S").source:sub(2), ":p:h")
local levels = vim.log.levels
-- lazy.nvim shows a TRACE message briefly, and keeps the other messages.
local LEVELS = { progress = levels.TRACE, news = levels.INFO, warning = levels.WARN }

local messages = {} ---@type { msg: string, level: integer }[]
local has_ended = false ---@type boolean
local failure ---@type string?
local cancel = dofile(root .. "/lua/vantage/daemon/installer.lua").start(root, {
  on_line = function(line, kind)
    table.insert(messages, { msg = line, level = LEVELS[kind] })
  end,
  on_exit = function(why)
    has_ended = true
    failure = why
  end,
})

while not has_ended or #messages > 0 do
  local message = table.remove(messages, 1)
  if coroutine.running() then
    -- lazy.nvim resumes this coroutine at once. Without the sleep, the loop would take a core from the compiler.
    vim.uv.sleep(message and 0 or 10)
    if coroutine.yield(message) == "abort" then
      return cancel()
    end
  elseif message then
    print(message.msg)
  else
    vim.wait(50)
  end
end
if failure then
  error("Could not install the vantage program. The lines above say why.", 0)
end
