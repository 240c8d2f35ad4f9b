-- The whole Neovim config of `make run`, which starts at the top of the checkout.

vim.opt.runtimepath:prepend(vim.fn.getcwd())
vim.o.number = true

require("vantage").setup({ daemon = { command = vim.env.VANTAGE_PROGRAM } })

vim.api.nvim_create_autocmd("VimEnter", {
  once = true,
  callback = vim.schedule_wrap(function()
    vim.notify("Try :VantageExplain, :VantageQuestion or :Vantage")
  end),
})
