-- Sends requests one at a time. The daemon handles requests concurrently, so their order must be kept here.
local client = require("vantage.daemon.client")

---@class vantage.Queue
---@field waiting { request: vantage.Request, done: fun(problem: vantage.Problem?, body: any) }[] The first request has
---been sent.
local Queue = {}
Queue.__index = Queue

---@return vantage.Queue
function Queue.new()
  return setmetatable({ waiting = {} }, Queue)
end

---@param request vantage.Request
---@param done fun(problem: vantage.Problem?, body: any)
function Queue:request(request, done)
  table.insert(self.waiting, { request = request, done = done })
  if #self.waiting == 1 then
    self:send_first()
  end
end

---@private
function Queue:send_first()
  client.request(self.waiting[1].request, function(problem, body)
    local done = table.remove(self.waiting, 1).done
    if self.waiting[1] then
      self:send_first()
    end
    done(problem, body)
  end)
end

return Queue
