-- Takes in a pull request's comments, and posts a review after the user has seen it.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")
local config = require("vantage.config")
local notify = require("vantage.ui.notify")
local review = require("vantage.review")

local M = {}

---@class vantage.ReviewDraft
---@field pull_request vantage.PullRequestLink
---@field body string Empty if there is nothing to post.
---@field comments { path: string, side: "left"|"right", line: integer, in_reply_to?: string, body: string }[]
---@field held_back string[]
---@field digest string

---@param route string
---@param place vantage.Place
---@param fields { pull_request?: string, digest?: string }
---@param on_done fun(body: any)
local function call(route, place, fields, on_done)
  local body = vim.tbl_extend("error", fields, { setup = config.setup, env = vim.fn.environ() })
  local request = { method = "POST", path = "/v1/pull-request/" .. route, query = place, body = body }
  client.request_once(request, function(problem, answer)
    if problem then
      return notify.error(problem.detail)
    end
    on_done(answer)
  end)
end

---@param opts vantage.Args
---@return { pull_request?: string }
local function named(opts)
  local name = vim.trim(opts.args or "")
  return { pull_request = name ~= "" and name or nil }
end

---A posted text ends with a blank line and markers that the forge does not show.
---@param body string
---@return string
local function visible(body)
  return ((body:match("^(.*)\n\n") or body):gsub("[%z\1-\8\11-\31\127]", " "))
end

---@param draft vantage.ReviewDraft
---@return vantage.DialogLine[]
local function lines(draft)
  local all = { { visible(draft.body) } } ---@type vantage.DialogLine[]
  for _, comment in ipairs(draft.comments) do
    local place = comment.line > 0 and ("%s:%d"):format(comment.path, comment.line) or comment.path
    local kind = comment.in_reply_to and "A reply in " or ""
    local side = comment.side == "left" and " (old version)" or ""
    vim.list_extend(all, { { "" }, { chunks.line(kind .. place .. side), "Title" }, { visible(comment.body) } })
  end
  for _, cause in ipairs(draft.held_back) do
    vim.list_extend(all, { { "" }, { chunks.line("Not posted: " .. cause), "WarningMsg" } })
  end
  return all
end

---@param opts vantage.Args
function M.comments(opts)
  notify.info("Reading the pull request…")
  call("comments", review.place(), named(opts), function(imported)
    local count = imported.count
    notify.info(
      ("%d new comment%s on pull request #%d."):format(count, count == 1 and "" or "s", imported.pull_request.number)
    )
  end)
end

---@param opts vantage.Args
function M.post(opts)
  local place = review.place()
  notify.info("Reading the pull request…")
  ---@param draft vantage.ReviewDraft
  call("draft", place, named(opts), function(draft)
    local url = draft.pull_request.url
    if draft.body == "" then
      return notify.info(
        chunks.line(("There is nothing new to post to %s. %s"):format(url, table.concat(draft.held_back, " ")))
      )
    end
    local function post()
      call("review", place, { pull_request = url, digest = draft.digest }, function()
        notify.info(chunks.line(("Posted the review to %s."):format(url)))
      end)
    end
    require("vantage.ui.idle").run(function()
      require("vantage.ui.dialog").open({
        title = "Post to " .. url,
        filetype = "vantage-post",
        lines = lines(draft),
        choices = { { keys = { "P" }, label = "post", action = post } },
        -- The draft arrives some time after the command, when the user may be typing.
        unprompted = true,
      })
    end)
  end)
end

return M
