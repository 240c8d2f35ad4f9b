-- The init file of the measured Neovim. It loads one driver and takes measurements.
-- editor.py calls the functions of `probe` over a Unix socket, with one line of JSON for each call.

---@class bench.Driver Operates one assistant's plugin.
---@field plugins string[] The folders in $BENCH_PLUGINS to put on the runtime path.
---@field setup fun(url: string) Sets the plugin up for the scripted provider at `url`.
---@field send fun(prompt: string)
---@field buffer fun(): integer? Returns the chat's buffer, once there is one.
---@field tool_call fun(kind: "read"|"grep", argument: string): table Returns a call in the plugin's own tool schema.

local uv = vim.uv
local driver = dofile(vim.env.BENCH_DRIVER) ---@type bench.Driver
for _, plugin in ipairs(driver.plugins) do
  vim.opt.runtimepath:prepend(vim.fs.joinpath(vim.env.BENCH_PLUGINS, plugin))
end

---@return number seconds
local function now()
  return uv.hrtime() / 1e9
end

local probe = { tool_call = driver.tool_call }
local seen = {} ---@type table<string, number> When each marker reached the buffer.
local drawn = {} ---@type table<string, number> When the first redraw after each marker ended.
local undrawn = {} ---@type string[] The markers that are in the buffer and wait for a redraw.
local late = {} ---@type number[] How late each tick of a 1 ms timer was, in seconds.
local ticker = assert(uv.new_timer())
local prompts = 0

-- Dismiss hit-enter prompts as a user would, and count them.
assert(uv.new_timer()):start(200, 200, function()
  if vim.api.nvim_get_mode().mode:match("^rm?$") then
    prompts = prompts + 1
    vim.api.nvim_input("<CR>")
  end
end)

---@param url string
---@return number seconds How long the plugin's setup took.
function probe.setup(url)
  local start = now()
  driver.setup(url)
  return now() - start
end

---@param prompt string
---@return number start When the prompt was sent.
function probe.send(prompt)
  local start = now()
  driver.send(prompt)
  return start
end

---@return string
function probe.text()
  local buf = driver.buffer()
  return buf and table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), "\n") or ""
end

---Starts to record `seen`, `drawn` and `late`.
function probe.watch()
  vim.api.nvim_buf_attach(assert(driver.buffer()), false, {
    on_lines = function(_, buf, _, first, _, last)
      local time = now()
      for _, line in ipairs(vim.api.nvim_buf_get_lines(buf, first, last, false)) do
        for id in line:gmatch("id(%d+)x") do
          if not seen[id] then
            seen[id] = time
            undrawn[#undrawn + 1] = id
          end
        end
      end
    end,
  })
  vim.api.nvim_set_decoration_provider(vim.api.nvim_create_namespace("bench"), {
    on_end = function()
      for _, id in ipairs(undrawn) do
        drawn[id] = now()
      end
      undrawn = {}
    end,
  })
  local previous = now()
  ticker:start(1, 1, function()
    local time = now()
    late[#late + 1] = math.max(0, time - previous - 0.001)
    previous = time
  end)
end

---@param id string
---@return boolean
function probe.is_drawn(id)
  return drawn[id] ~= nil
end

---Whether a Lua keyword on the screen looks different from the name after it. Any way of highlighting counts.
---@param buf integer
---@param window integer
---@return boolean
local function is_highlighted(buf, window)
  for line = vim.fn.line("w$", window), vim.fn.line("w0", window), -1 do
    if vim.startswith(vim.fn.getbufoneline(buf, line), "local v") then
      local at = vim.fn.screenpos(window, line, 1)
      return vim.fn.screenattr(at.row, at.col) ~= vim.fn.screenattr(at.row, at.col + #"local ")
    end
  end
  return false
end

---@return table
function probe.report()
  ticker:stop()
  local buf = assert(driver.buffer())
  local window = vim.fn.bufwinid(buf)
  return {
    seen = seen,
    drawn = drawn,
    late = late,
    prompts = prompts,
    highlighted = window ~= -1 and is_highlighted(buf, window),
    following = window ~= -1 and vim.fn.line("w$", window) >= vim.fn.line("$", window) - 5,
  }
end

local pipe = assert(uv.new_pipe())
local pending = ""
pipe:connect(vim.env.BENCH_SOCKET, function()
  pipe:read_start(function(_, data)
    pending = pending .. (data or "")
    if pending:sub(-1) == "\n" then
      local call = vim.json.decode(pending)
      pending = ""
      vim.schedule(function()
        local ok, value = pcall(probe[call[1]], unpack(call, 2))
        pipe:write(vim.json.encode({ ok = ok, value = value }) .. "\n")
      end)
    end
  end)
end)
