-- Runs `scripts/provide.sh`, which downloads or compiles the program. This module requires no other, because
-- `build.lua` loads it before the plugin is on the runtimepath.
local M = {}

local LINES_KEPT = 12

---@class vantage.InstallHandlers Each handler runs on the main loop.
---@field on_line fun(line: string, kind: "progress"|"warning"|"news")
---@field on_exit fun(failure: string?) After a failure, gets the last lines of output.

---@param line string
---@return "progress"|"warning"|"news"
local function kind_of(line)
  -- Cargo indents its progress lines.
  if line:find("^%s+%u%l+ ") then
    return "progress"
  end
  return vim.startswith(line, "warning: ") and "warning" or "news"
end

---@param root string The plugin's folder.
---@param handlers vantage.InstallHandlers
---@return fun() cancel
function M.start(root, handlers)
  local rest = "" ---@type string
  local last = {} ---@type string[]
  local function read(_, chunk)
    local lines = vim.split(rest .. (chunk or "\n"), "[\r\n]")
    rest = table.remove(lines)
    for _, line in ipairs(lines) do
      if line:find("%S") then
        local kind = kind_of(line)
        if kind ~= "progress" then
          table.insert(last, line)
          last = vim.list_slice(last, math.max(1, #last - LINES_KEPT + 1))
        end
        handlers.on_line(vim.trim(line), kind)
      end
    end
  end

  local on_leave ---@type integer
  -- A detached process leads its own process group, so a cancel stops the compilers too.
  local options = { stdout = vim.schedule_wrap(read), detach = true }
  local process = vim.system({ "sh", root .. "/scripts/provide.sh" }, options, function(result)
    vim.schedule(function()
      vim.api.nvim_del_autocmd(on_leave)
      local has_failed = result.code ~= 0 or result.signal ~= 0
      handlers.on_exit(has_failed and vim.trim(table.concat(last, "\n") .. "\n" .. result.stderr) or nil)
    end)
  end)
  local function cancel()
    vim.uv.kill(-process.pid, "sigterm")
  end
  on_leave = vim.api.nvim_create_autocmd("VimLeavePre", { callback = cancel })
  return cancel
end

return M
