require("vantage.commands").register()

-- A session file restores Vantage's buffers by name only. They are empty, so they are deleted.
vim.api.nvim_create_autocmd("SessionLoadPost", {
  group = vim.api.nvim_create_augroup("vantage.sessions", {}),
  pattern = "vantage://*",
  callback = vim.schedule_wrap(function(event)
    if vim.api.nvim_buf_is_valid(event.buf) and not vim.b[event.buf].vantage_buffer then
      vim.api.nvim_buf_delete(event.buf, { force = true })
    end
  end),
})
