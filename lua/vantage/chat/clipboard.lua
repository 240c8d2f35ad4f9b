-- Saves the clipboard's image to a file, which the daemon reads. Neovim's own registers hold only text.
local M = {}

local TIMEOUT_MS = 10000
local PNG_SIGNATURE = "\137PNG"
local APPLESCRIPT = [[on run argv
  set picture to the clipboard as «class PNGf»
  set target to open for access POSIX file (item 1 of argv) with write permission
  write picture to target
  close access target
end run]]

---@param path string
---@return string[] command The command that writes the image to `path` as a PNG.
---@return string program
local function writer(path)
  if vim.fn.has("mac") == 1 then
    return { "osascript", "-e", APPLESCRIPT, path }, "osascript"
  end
  local paste = vim.env.WAYLAND_DISPLAY and { "wl-paste", "--type", "image/png" }
    or { "xclip", "-selection", "clipboard", "-target", "image/png", "-out" }
  return vim.list_extend({ "sh", "-c", 'exec "$@" > "$0"', path }, paste), paste[1]
end

---@param path string
---@return boolean
local function is_png(path)
  local file = io.open(path, "rb")
  if not file then
    return false
  end
  local start = file:read(#PNG_SIGNATURE)
  file:close()
  return start == PNG_SIGNATURE
end

---@param done fun(err: string?, path: string) The file is deleted when Neovim exits.
function M.save_image(done)
  local path = vim.fn.tempname() .. ".png"
  local command, program = writer(path)
  if vim.fn.executable(program) == 0 then
    return done(("Pasting an image needs `%s`. Install it, or use :VantageAdd with a file."):format(program), path)
  end
  vim.system(
    command,
    { timeout = TIMEOUT_MS },
    vim.schedule_wrap(function(result)
      -- Some programs return text, whichever type was asked for.
      done(not (result.code == 0 and is_png(path)) and "The clipboard holds no image." or nil, path)
    end)
  )
end

return M
