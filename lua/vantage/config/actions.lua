-- The `actions` option. The daemon checks an action's fields when that action runs.

---@class (partial) VantageConfig
---@field actions? table<string, vantage.ActionSpec|false>

---@class vantage.Instruction
---@field name? string The name of a built-in instruction. Such an instruction has none of the fields below.
---@field role? "system"|"user"
---@field content? string|string[]|fun(ctx: vantage.ActionContext): string|string[]?
---@field description? string|fun(ctx: vantage.ActionContext): string
---@field hide? boolean

---@alias vantage.Placement "cursor"|"above"|"below"|"doc"|["above"|"below", "start"|"end"|"cursor"|integer]

---@class vantage.InsertSpec
---@field placement? vantage.Placement|fun(ctx: vantage.ActionContext): vantage.Placement
---@field cursor? "start"|"end"
---@field message? [string, string?]
---@field post_process? fun(args: { lines: string[], buf: integer }): string[]

---@class vantage.HiddenSpec
---@field callback? fun(ctx: vantage.ActionContext, lines: string[])
---@field messages? { on_start?: string, on_progress?: string[] }

---@class vantage.ActionSpec
---@field extends? string The name of a built-in action.
---@field description? string
---@field mode? "chat"|"insert"|"diff"|"hidden"
---@field system? (string|vantage.Instruction)[]
---@field instructions? (string|vantage.Instruction)[]
---@field steps? { prompt: string, until?: string, limit?: integer, timeout?: number }[]
---@field model? string
---@field temperature? number
---@field tools? string[]
---@field ignore_tool_confirm? boolean
---@field input? "optional"|"required"|"ignore"
---@field range? boolean
---@field capture? string[]|fun(ctx: vantage.ActionContext): [integer, integer]?
---@field enabled? boolean|fun(ctx: vantage.ActionContext): boolean
---@field filetypes? string[]
---@field insert? vantage.InsertSpec
---@field diff? { cmd?: string, wo?: string[] }
---@field chat? { cmd?: string, wo?: table<string, any> }
---@field hidden? vantage.HiddenSpec

---@param actions any
---@return boolean
local function are_actions(actions)
  return type(actions) == "table"
    and vim.iter(pairs(actions)):all(function(name, action)
      return type(name) == "string"
        and name:find("^[%w\128-\255][%w\128-\255_.:/-]*$") ~= nil
        and (action == false or type(action) == "table")
    end)
end

return {
  actions = { accepts = are_actions, expected = "a table of actions, by names of letters, digits, `-` and `_`" },
}
