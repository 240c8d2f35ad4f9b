-- The event handlers that exist from the start. Each loads its module only when its event happens.
local api = vim.api

local M = {}

---@param group integer
local function follow_editing(group)
  vim.on_key(function(key, typed)
    require("vantage.editor.journal").note_key(key, typed)
  end, api.nvim_create_namespace("vantage.journal"))
  api.nvim_create_autocmd("BufModifiedSet", {
    group = group,
    callback = function(event)
      if vim.bo[event.buf].modified and vim.bo[event.buf].buftype == "" then
        require("vantage.daemon.background").start()
      end
    end,
  })
  api.nvim_create_autocmd({ "BufWritePre", "FileWritePre", "FileAppendPre" }, {
    group = group,
    pattern = "/*",
    callback = function(event)
      require("vantage.daemon.saves").begin(event.buf, event.match)
    end,
  })
  api.nvim_create_autocmd({ "BufWritePost", "FileWritePost", "FileAppendPost" }, {
    group = group,
    pattern = "/*",
    callback = function(event)
      require("vantage.daemon.saves").finish(event.buf, event.match)
    end,
  })
  api.nvim_create_autocmd({ "BufReadPost", "FileChangedShellPost" }, {
    group = group,
    pattern = "/*",
    callback = function(event)
      if package.loaded["vantage.daemon.reports"] then
        require("vantage.daemon.reports").send_now({ type = "loaded", path = event.match })
      end
    end,
  })
  -- Neovim does not tell which version of its file a buffer has. `editor/disk.lua` needs that after a rename.
  api.nvim_create_autocmd({ "BufReadPost", "BufWritePost" }, {
    group = group,
    pattern = "/*",
    callback = function(event)
      if event.match == api.nvim_buf_get_name(event.buf) then
        vim.b[event.buf].vantage_file_mtime = (vim.uv.fs_stat(event.match) or {}).mtime
      end
    end,
  })
end

function M.register()
  local group = api.nvim_create_augroup("vantage.commands", {})
  follow_editing(group)
  -- These events let a module start a feature that it must not require.
  api.nvim_create_autocmd("User", {
    group = group,
    pattern = "VantageConnected",
    callback = function()
      require("vantage.on_connect").run()
    end,
  })
  api.nvim_create_autocmd("User", {
    group = group,
    pattern = "VantageMonitorStarted",
    callback = function(event)
      require("vantage.review.baseline").on_monitor(event.data.workspace)
    end,
  })
end

return M
