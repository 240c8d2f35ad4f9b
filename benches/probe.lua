-- What the benchmark looks at inside a Neovim. It reaches it as `B`.
local client = require("vantage.daemon.client")

local B = {}

local longest, last = 0, os.clock()
assert(vim.uv.new_prepare()):start(function()
  local now = os.clock()
  longest, last = math.max(longest, now - last), now
end)

-- The most CPU time between two looks for input since the last call, redraws included, in ms.
function B.longest_turn()
  local ms = longest * 1000
  longest, last = 0, os.clock()
  return ms
end

local function chat()
  return vim.iter(vim.api.nvim_list_bufs()):find(function(buf)
    return vim.bo[buf].filetype == "vantage"
  end)
end

function B.chat_bytes()
  return chat() and vim.api.nvim_buf_get_offset(chat(), vim.api.nvim_buf_line_count(chat())) or 0
end

function B.to_top()
  vim.fn.win_gotoid(vim.fn.bufwinid(chat()))
  vim.api.nvim_input("<Esc>gg")
end

function B.complete(typed)
  B.items = nil
  require("vantage.chat.candidates").complete(0, typed, function(items)
    B.items = items
  end)
end

-- Starts a run without following its events.
function B.submit(prompt)
  require("vantage.daemon.runs").submit(require("vantage.editor.scope").place(), { prompt = prompt }, function() end)
end

-- `B.finished` is the event that ended a run, once the plugin has dealt with it.
local open = client.open
---@diagnostic disable-next-line: duplicate-set-field
client.open = function(exchange)
  local on_event = exchange.on_event
  exchange.on_event = on_event
    and function(event)
      on_event(event)
      B.finished = event.type == "run.finished" and event or B.finished
    end
  return open(exchange)
end

return B
