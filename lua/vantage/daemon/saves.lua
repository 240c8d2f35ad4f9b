-- Tells the daemon when the user saves a file, so that the write does not count as a running command's change.
local background = require("vantage.daemon.background")
local buffers = require("vantage.editor.buffers")
local journal = require("vantage.editor.journal")
local reports = require("vantage.daemon.reports")

local api = vim.api
local M = {}

local in_progress = {} ---@type table<string, true> The paths that are being written.

---Runs after every write, also after one that waited for the user's answer and so seemed to have failed.
---@param buf integer
---@param path string
function M.finish(buf, path)
  in_progress[path] = nil
  local frame = { type = "saved", path = path, typed = false, formatted = false }
  -- After `:write other`, the journal says nothing about how the other file's text came to differ.
  if api.nvim_buf_is_loaded(buf) and buffers.real(buf) == vim.fn.resolve(path) then
    frame.typed, frame.formatted = journal.causes(buf)
  end
  reports.send_now(frame)
end

---@param buf integer
---@param path string
function M.begin(buf, path)
  journal.track(buf)
  background.connect_now()
  in_progress[path] = true
  reports.send_now({ type = "saving", path = path })
  -- No event follows a write that fails.
  api.nvim_create_autocmd("SafeState", {
    once = true,
    callback = function()
      if in_progress[path] then
        in_progress[path] = nil
        reports.send_now({ type = "saved", path = path, failed = true })
      end
    end,
  })
end

return M
