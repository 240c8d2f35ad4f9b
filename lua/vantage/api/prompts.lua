local M = {}

---Collects text in a float, and sends nothing.
---@param opts vantage.PromptOpts
function M.prompt(opts)
  require("vantage.prompts.collect").open(opts)
end

---Shows and enters the composition, or hides it.
---@return integer buf
---@return integer? win Nil if it is hidden now.
function M.compose()
  return require("vantage.prompts.composition").toggle()
end

---Stages an entry without showing the composition.
---@param text string?
---@param opts? { separation?: "rule"|"blank" }
---@return boolean appended False for blank text.
function M.compose_append(text, opts)
  return require("vantage.prompts.composition").append(text, opts and opts.separation)
end

---@return boolean sent
function M.compose_send()
  return require("vantage.prompts.composition").send()
end

function M.compose_clear()
  require("vantage.prompts.composition").clear()
end

---@param bufnr? integer The current buffer by default.
---@return boolean
function M.is_composition_buffer(bufnr)
  return vim.api.nvim_buf_is_valid(bufnr or 0) and vim.b[bufnr or 0].vantage_composition == true
end

---Past prompts, newest first. It waits for the daemon, for three seconds at most.
---@param opts? { workspace?: string } Every workspace by default.
---@return vantage.HistoryEntry[]
function M.history(opts)
  return require("vantage.prompts.history").entries(opts and opts.workspace)
end

---Puts a past prompt in the prompt or composition buffer, or else yanks it.
function M.history_pick()
  require("vantage.prompts.recall").pick()
end

function M.history_clear_workspace()
  require("vantage.prompts.history").clear(false)
end

function M.history_clear_all()
  require("vantage.prompts.history").clear(true)
end

---Reads an NDJSON history: the file in `args`, or else that of `history.path`.
---@param opts? { args?: string }
function M.history_import(opts)
  require("vantage.prompts.history").import(opts and opts.args ~= "" and opts.args or nil)
end

---Toggles monitor mode.
---@return boolean active
function M.monitor()
  return require("vantage.monitor").toggle()
end

---The files that monitor mode saw change, newest first.
---@return vantage.MonitorEntry[]
function M.monitor_entries()
  return require("vantage.monitor").entries()
end

---@return integer? buf Nil if there is no such document.
function M.open_last_turn()
  return require("vantage.prompts.last_turn").open()
end

return M
