-- `:VantageSessions`: lists or searches stored conversations with `vim.ui.select`.
local age = require("vantage.ui.age")
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local scope = require("vantage.editor.scope")

local M = {}

local PAGE_SESSIONS = 100
local PAGE_HITS = 30
local KINDS = { buddy = " [explain and question]", single = " [single answer]" }

---@class vantage.SearchHit: vantage.Session
---@field excerpt? string

---@class vantage.SessionListing
---@field place? vantage.Place Nil means every workspace.
---@field query? string
---@field before? string
---@field verb? "rename"|"delete" What to do with the chosen session. By default it is opened.

---A row of the picker that opens another list, such as "Older…".
---@alias vantage.SessionMenuItem { label: string, go: fun() }

---@param session vantage.SearchHit
---@param everywhere boolean
---@return string
local function describe(session, everywhere)
  local title = session.title ~= "" and chunks.line(session.title, session.excerpt and 40 or 70) or "(empty)"
  local folder = everywhere and " · " .. chunks.line(vim.fn.fnamemodify(session.workspace, ":~")) or ""
  local excerpt = session.excerpt and session.excerpt ~= session.title and " · " .. chunks.line(session.excerpt, 80)
  return ("%s%s · %s%s%s"):format(title, KINDS[session.kind] or "", age(session.updated_at), folder, excerpt or "")
end

---@param listing vantage.SessionListing
---@return vantage.Request
local function request(listing)
  local page = vim.tbl_extend("error", listing.place or {}, { limit = PAGE_SESSIONS, before = listing.before })
  if not listing.query then
    return { method = "GET", path = "/v1/sessions", query = page }
  end
  local search = { q = listing.query, limit = PAGE_HITS, setup = config.setup, env = vim.fn.environ() }
  return { method = "POST", path = "/v1/search", body = vim.tbl_extend("force", page, search) }
end

local offer ---@type fun(listing: vantage.SessionListing)

---@param listing vantage.SessionListing
---@param next_page string?
---@return vantage.SessionMenuItem[]
local function menu_items(listing, next_page)
  local all = {} ---@type vantage.SessionMenuItem[]
  ---@param label string
  ---@param other vantage.SessionListing
  local function add(label, other)
    all[#all + 1] = {
      label = label,
      go = function()
        offer(other)
      end,
    }
  end
  local function search()
    vim.ui.input({ prompt = "Search conversations: ", default = listing.query }, function(query)
      if query and vim.trim(query) ~= "" then
        offer({ place = listing.place, query = query, verb = listing.verb })
      end
    end)
  end
  if next_page then
    add("Older…", vim.tbl_extend("force", listing, { before = next_page }))
  end
  if listing.place then
    add("Other workspaces…", { query = listing.query, verb = listing.verb })
  end
  all[#all + 1] = { label = "Search…", go = search }
  if not listing.verb then
    add("Rename…", vim.tbl_extend("force", listing, { verb = "rename" }))
    add("Delete…", vim.tbl_extend("force", listing, { verb = "delete" }))
  end
  return all
end

---@param listing vantage.SessionListing
---@param choices (vantage.SearchHit|vantage.SessionMenuItem)[]
local function choose(listing, choices)
  local heading = listing.verb and "Vantage: " .. listing.verb .. " which session?" or "Vantage sessions"
  vim.ui.select(choices, {
    prompt = heading .. (listing.query and " · " .. chunks.line(listing.query, 40) or ""),
    kind = "vantage.session",
    format_item = function(choice)
      return choice.label or describe(choice, listing.place == nil)
    end,
  }, function(choice)
    if not choice then
      return
    elseif choice.go then
      choice.go()
    elseif listing.verb then
      require("vantage.chat.sessions.manage")[listing.verb](choice)
    else
      require("vantage.chat").resume(choice --[[@as vantage.Session]])
    end
  end)
end

function offer(listing)
  client.request(request(listing), function(problem, page)
    if problem then
      return notify.error(problem.detail)
    end
    -- Empty sessions are hidden. Another editor may create one each time that its panel opens.
    page.items = vim.tbl_filter(function(session)
      return session.title ~= "" or session.excerpt ~= nil
    end, page.items)
    if #page.items == 0 and page.next then
      return offer(vim.tbl_extend("force", listing, { before = page.next }))
    elseif #page.items == 0 and listing.place then
      return offer({ query = listing.query, verb = listing.verb })
    elseif page.warning then
      notify.warn(page.warning)
    end
    if #page.items == 0 then
      return notify.info(listing.query and "No conversation has that." or "No conversations yet.")
    end
    -- The default picker blocks, so it opens outside the socket's message handler.
    vim.schedule(function()
      choose(listing, vim.list_extend(page.items, menu_items(listing, page.next)))
    end)
  end)
end

---@param opts vantage.Args `args` is what to search for. With `bang`, every workspace is listed.
function M.pick(opts)
  offer({ place = not opts.bang and scope.place() or nil, query = opts.args ~= "" and opts.args or nil })
end

return M
