---@type vantage.CommandGroup
return { commands = {} }
