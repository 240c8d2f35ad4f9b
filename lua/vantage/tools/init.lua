-- What the agent's tools ask of this editor, by the name of the call.
local buffers = require("vantage.editor.buffers")

local api = vim.api

---@class vantage.Location
---@field path string
---@field line integer
---@field text string
---@field kind? string

---@type table<string, fun(params: any, reply: fun(result: any), fail: fun(message: string))>
local M = {}

function M.workspace(_, reply)
  local open = {}
  for _, buf in ipairs(buffers.loaded()) do
    local path, win = buffers.file(buf), vim.fn.win_findbuf(buf)[1]
    if path and (win or vim.bo[buf].buflisted) then
      local view = win and { vim.fn.line("w0", win), vim.fn.line(".", win), vim.fn.line("w$", win) }
      table.insert(open, { path = path, modified = vim.bo[buf].modified, view = view })
    end
  end
  reply(open)
end

function M.all_diagnostics(params, reply)
  local buf = params.path and buffers.find(params.path)
  reply(params.path and not buf and {} or require("vantage.tools.locations").diagnostics(buf))
end

function M.show_locations(params, reply)
  local stops = vim.tbl_map(function(item)
    return { file = item.path, line = item.line, description = (item.kind and item.kind .. ": " or "") .. item.text }
  end, params.items)
  require("vantage.review.quickfix").show(params.title, { root = "/", stops = stops })
  reply(true)
end

function M.selection(_, reply)
  reply(require("vantage.guest.selection").current())
end

function M.show_walkthrough(params, reply)
  require("vantage.review.walkthrough").show(params.tour)
  require("vantage.ui.notify").info(params.guest .. " has a walkthrough for you: :cfirst")
  reply(true)
end

function M.show_diff_tour(params, reply)
  require("vantage.review.tour").offer(params.tour)
  require("vantage.ui.notify").info(params.guest .. " has a diff tour for you: :VantageDiffTourNext")
  reply(true)
end

function M.save(params, reply)
  for _, path in ipairs(params.paths) do
    local buf = buffers.find(path)
    if buf then
      api.nvim_buf_call(buf, function()
        vim.cmd.update({ mods = { silent = true } })
      end)
    end
  end
  reply(true)
end

function M.lsp(params, reply, fail)
  require("vantage.tools.lsp").ask(params, reply, fail)
end

function M.post_process(params, reply)
  reply(require("vantage.actions.insert").post_process(params))
end

function M.run_tool(params, reply, fail)
  require("vantage.tools.own").run(params, reply, fail)
end

return M
