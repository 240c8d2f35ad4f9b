local M = {}

---@param opts? vantage.CommandOpts
function M.explain(opts)
  require("vantage.review.ask").explain(opts or {})
end

---@param opts? vantage.CommandOpts
function M.question(opts)
  require("vantage.review.ask").question(opts or {})
end

---@param mode? string|vantage.CommandOpts By default the current mode, or else `general`.
---@param text? string
function M.set_lens(mode, text)
  if type(mode) == "table" then
    require("vantage.review.lens").command(mode.args or "")
  else
    require("vantage.review.lens").set(mode --[[@as string?]], text)
  end
end

---@return vantage.Lens?
function M.get_lens()
  return require("vantage.review.lens").get()
end

function M.clear_lens()
  require("vantage.review.lens").clear()
end

---@param mode? string
function M.prompt_lens(mode)
  require("vantage.review.lens").prompt(mode)
end

---@param opts? vantage.CommandOpts
function M.annotate(opts)
  require("vantage.review.annotate").annotate(opts or {})
end

function M.show_annotations()
  require("vantage.review.notes").show()
end

---@param opts? vantage.CommandOpts
function M.ask_annotation(opts)
  require("vantage.review.notes.actions").ask(opts or {})
end

---@param opts? vantage.CommandOpts
function M.fix_annotation(opts)
  require("vantage.review.notes.actions").fix(opts or {})
end

function M.dismiss_annotation()
  require("vantage.review.notes.actions").dismiss()
end

function M.clear_annotations()
  require("vantage.review.notes.actions").clear()
end

---@param opts? vantage.CommandOpts
function M.search(opts)
  require("vantage.review.search").search(opts or {})
end

---@param opts? vantage.CommandOpts
function M.generate_walkthrough(opts)
  require("vantage.review.walkthrough").generate(opts or {})
end

function M.load_walkthrough()
  require("vantage.review.walkthrough").load()
end

---@param opts? vantage.DiffTourOpts
function M.generate_diff_tour(opts)
  require("vantage.review.diff_tour").generate(opts or {})
end

function M.load_diff_tour()
  require("vantage.review.diff_tour").load()
end

function M.diff_tour_next()
  require("vantage.review.tour").step(1)
end

function M.diff_tour_prev()
  require("vantage.review.tour").step(-1)
end

function M.clear_diff_tour()
  require("vantage.review.tour").clear()
end

function M.status()
  require("vantage.review.status").show()
end

function M.session_output()
  require("vantage.review.output").open()
end

---@param opts? { callback?: fun(err: string?, result: vantage.Result?) }
function M.agent_reset(opts)
  require("vantage.review.status").reset(opts and opts.callback)
end

---@param opts? { callback?: fun(err: string?, result: vantage.Result?) }
function M.cancel(opts)
  require("vantage.review.cancel").all(opts and opts.callback)
end

function M.health()
  vim.cmd.checkhealth("vantage")
end

return M
