-- A conversation's todos and sub-agents. While any is open, they show below its transcript.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")

---@alias vantage.TodoStatus "pending"|"active"|"done"|"skipped"
---@alias vantage.Todo { text: string, status: vantage.TodoStatus }

---@class vantage.Task
---@field session string
---@field agent string
---@field title string
---@field status? string Absent while it works.
---@field calls integer
---@field doing string
---@field cost? number

---@class vantage.Board
---@field todos vantage.Todo[]
---@field tasks vantage.Task[]
---@field watchers table<string, fun()?> Its open windows.
---@field private trail fun(key: string, part: vantage.Part?)
local Board = {}
Board.__index = Board

local TRAILING_LINES, LINE_CELLS = 6, 200
local TODO_SIGNS = { pending = "○ ", active = "● " }

---@param trail fun(key: string, part: vantage.Part?)
---@return vantage.Board
function Board.new(trail)
  return setmetatable({ todos = {}, tasks = {}, watchers = {}, trail = trail }, Board)
end

---@param session string
---@param done? fun()
function Board:load(session, done)
  local waiting = 2
  for _, kind in ipairs({ "todos", "tasks" }) do
    client.request({ method = "GET", path = ("/v1/sessions/%s/%s"):format(session, kind) }, function(problem, list)
      self[kind], waiting = problem and self[kind] or list.items, waiting - 1
      if waiting == 0 then
        self:draw()
        if done then
          done()
        end
      end
    end)
  end
end

---@param event vantage.Event
function Board:note(event)
  if event.type == "todos.updated" then
    self.todos = event.items
  else
    local index = vim.iter(ipairs(self.tasks)):find(function(_, task)
      return task.session == event.task.session
    end)
    self.tasks[index or #self.tasks + 1] = event.task
  end
  self:draw()
end

---@param title string
---@param lines string[] Of those that are open.
---@param all integer
---@return vantage.Part?
local function part(title, lines, all)
  local head = { { title, "VantageTitle" }, { (" %d/%d"):format(all - #lines, all), "VantageMuted" } }
  local shown = vim.list_slice(lines, 1, TRAILING_LINES)
  shown[#shown + 1] = #lines > #shown and ("… %d more"):format(#lines - #shown) or nil
  return #lines > 0 and { head = head, lines = shown, group = "VantageMuted" } or nil
end

---@private
function Board:draw()
  local todos, tasks = {}, {}
  for _, todo in ipairs(self.todos) do
    todos[#todos + 1] = TODO_SIGNS[todo.status] and TODO_SIGNS[todo.status] .. chunks.line(todo.text, LINE_CELLS)
  end
  for _, task in ipairs(self.tasks) do
    local doing = task.doing ~= "" and task.doing or task.title
    tasks[#tasks + 1] = not task.status and chunks.line(("○ %s: %s"):format(task.agent, doing), LINE_CELLS) or nil
  end
  self.trail("tasks", part("Tasks", tasks, #self.tasks))
  self.trail("todos", part("Todos", todos, #self.todos))
  for _, redraw in pairs(self.watchers) do
    redraw()
  end
end

return Board
