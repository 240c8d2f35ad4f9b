-- Tracks a conversation's todos and sub-agents. Unfinished ones are shown below the transcript.
local chunks = require("vantage.ui.chunks")
local client = require("vantage.daemon.client")

---@alias vantage.TodoStatus "pending"|"active"|"done"|"skipped"
---@alias vantage.Todo { text: string, status: vantage.TodoStatus }

---@class vantage.Task
---@field session string
---@field agent string
---@field title string
---@field status? string Nil while the sub-agent is working.
---@field calls integer
---@field doing string
---@field cost? number

---@class vantage.Progress
---@field todos vantage.Todo[]
---@field tasks vantage.Task[]
---@field watchers table<string, fun()?> The redraw function of each open float, by title.
---@field private set_temporary fun(key: string, part: vantage.Part?)
local Progress = {}
Progress.__index = Progress

local TRAILING_LINES = 6
local LINE_CELLS = 200
local TODO_SIGNS = { pending = "○ ", active = "● " }

---@param set_temporary fun(key: string, part: vantage.Part?)
---@return vantage.Progress
function Progress.new(set_temporary)
  return setmetatable({ todos = {}, tasks = {}, watchers = {}, set_temporary = set_temporary }, Progress)
end

---@param session string
---@param done? fun()
function Progress:load(session, done)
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
function Progress:on_event(event)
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
---@param lines string[] One line for each unfinished item.
---@param all integer
---@return vantage.Part?
local function part(title, lines, all)
  local head = { { title, "VantageTitle" }, { (" %d/%d"):format(all - #lines, all), "VantageMuted" } }
  local shown = vim.list_slice(lines, 1, TRAILING_LINES)
  shown[#shown + 1] = #lines > #shown and ("… %d more"):format(#lines - #shown) or nil
  return #lines > 0 and { head = head, lines = shown, group = "VantageMuted" } or nil
end

---@private
function Progress:draw()
  local todos = {}
  local tasks = {}
  for _, todo in ipairs(self.todos) do
    todos[#todos + 1] = TODO_SIGNS[todo.status] and TODO_SIGNS[todo.status] .. chunks.line(todo.text, LINE_CELLS)
  end
  for _, task in ipairs(self.tasks) do
    local doing = task.doing ~= "" and task.doing or task.title
    tasks[#tasks + 1] = not task.status and chunks.line(("○ %s: %s"):format(task.agent, doing), LINE_CELLS) or nil
  end
  self.set_temporary("tasks", part("Tasks", tasks, #self.tasks))
  self.set_temporary("todos", part("Todos", todos, #self.todos))
  for _, redraw in pairs(self.watchers) do
    redraw()
  end
end

return Progress
