-- Every public Lua function, with the module that implements it, its Ex command and its <Plug> maps.
-- To add a command, add an entry here and a help tag in `doc/`.

---@class vantage.CommandEntry
---@field [1] string The module, without the leading `vantage.`.
---@field [2] string The function in that module. It gets one `vantage.Args`, unless `raw` is set.
---@field raw? boolean The function gets the caller's arguments unchanged.
---@field desc? string
---@field command? string The Ex command. `nargs`, `range`, `bang` and `bar` are as in `nvim_create_user_command()`.
---@field nargs? string|integer
---@field range? boolean
---@field bang? boolean
---@field bar? boolean
---@field complete? string "file", or a function in `complete.lua`.
---@field plug? string The name in `<Plug>(...)` of a Normal mode map.
---@field operator? string The name in `<Plug>(...)` of a map that takes a motion or a selection.

-- stylua: ignore
---@type table<string, vantage.CommandEntry>
return {
  menu = { "commands.menu", "open", command = "VantageMenu", range = true, bar = true,
    plug = "vantage-menu", desc = "Pick from what can be done here and now" },

  -- The chat
  chat = { "chat.commands", "chat", command = "Vantage", nargs = "*", range = true, bang = true,
    complete = "slash_name", operator = "vantage-chat",
    desc = "Open the chat, and send a prompt; with !, write in place" },
  new_chat = { "chat", "start", command = "VantageNew", nargs = "*", range = true, bang = true,
    complete = "slash_name", desc = "Start a new chat; with !, beside this one" },
  toggle = { "chat", "toggle", command = "VantageToggle", bar = true,
    plug = "vantage-toggle", desc = "Show or hide the chat" },
  add = { "chat.add", "run", command = "VantageAdd", nargs = "*", range = true, bang = true,
    complete = "attachment", operator = "vantage-add", desc = "Add a file, an image or code to the next prompt" },
  fork = { "chat.commands", "fork", command = "VantageFork", bar = true,
    desc = "Copy the conversation into another chat" },
  debug = { "chat.commands", "debug", command = "VantageDebug", bar = true, desc = "Show the chat's next request" },
  cmd = { "chat.cmd", "write", command = "VantageCmd", nargs = "*",
    desc = "Write an Ex command into the command line" },
  cancel = { "chat.cancel", "all", command = "VantageCancel", bar = true, desc = "Stop the answers under way" },
  undo = { "chat.undo", "undo", command = "VantageUndo", nargs = "?", bang = true, bar = true,
    complete = "undo", desc = "Take back the last run; with !, pick how far" },
  redo = { "chat.undo", "redo", command = "VantageRedo", bar = true, desc = "Take back the last undo" },
  compact = { "chat.compact", "compact", command = "VantageCompact", nargs = "*",
    desc = "Replace the model's history with a summary" },
  clear = { "chat.compact", "clear", command = "VantageClear", bang = true, bar = true,
    desc = "Take tool results out of the model's history; with !, everything" },
  todos = { "chat.work.todos", "show", command = "VantageTodos", bar = true, desc = "Show or hide the chat's todos" },
  tasks = { "chat.work.tasks", "show", command = "VantageTasks", bar = true,
    desc = "Show or hide the chat's sub-agents" },
  statusline = { "chat.commands", "statusline", raw = true },

  -- Stored conversations
  sessions = { "chat.sessions.picker", "pick", command = "VantageSessions", nargs = "*", bang = true,
    desc = "Pick or search stored conversations; with !, of any workspace" },
  rename = { "chat.sessions.manage", "rename_current", command = "VantageRename", nargs = "*",
    desc = "Give the conversation a title" },
  delete = { "chat.sessions.manage", "delete_current", command = "VantageDelete", bang = true, bar = true,
    desc = "Erase the conversation; with !, without asking" },
  save = { "chat.sessions.files", "save", command = "VantageSave", nargs = "?", bang = true,
    complete = "file", desc = "Write the conversation as Markdown or JSON; with !, over a file" },
  import = { "chat.sessions.files", "import", command = "VantageImport", nargs = 1,
    complete = "file", desc = "Read a conversation that was saved as JSON" },

  -- Actions
  actions = { "chat.palette", "open", command = "VantageActions", range = true, bar = true,
    desc = "Pick an action or an open chat" },
  action = { "chat.commands", "action", raw = true },
  execute = { "chat.commands", "execute",
    operator = "vantage-execute", desc = "Run the buffer's default action on lines" },

  -- Models
  model = { "chat.model", "choose", command = "VantageModel", nargs = "?",
    complete = "model", desc = "Choose the model" },
  login = { "models.login", "login_command", command = "VantageLogin", nargs = "?",
    complete = "provider", desc = "Log in to a provider" },
  logout = { "models.login", "logout_command", command = "VantageLogout", nargs = "?",
    complete = "provider", desc = "Forget a stored login" },
  usage = { "models.usage", "show", command = "VantageUsage", nargs = "?",
    desc = "Show tokens and cost by day, model and workspace" },

  -- Edits and hunks
  edit = { "changes.inline", "edit", command = "VantageEdit", nargs = "*", range = true,
    complete = "runtime", operator = "vantage-edit", desc = "Change code" },
  accept = { "changes.hunks", "accept", command = "VantageAccept", range = true, bang = true, bar = true,
    plug = "vantage-accept", desc = "Keep the hunk; with !, all" },
  reject = { "changes.hunks", "reject", command = "VantageReject", range = true, bang = true, bar = true,
    plug = "vantage-reject", desc = "Revert the hunk; with !, all" },
  unreject = { "changes.resolve", "unreject", command = "VantageUnreject", nargs = "?", bar = true,
    complete = "file", plug = "vantage-unreject", desc = "Take back the last reject" },
  accept_all = { "changes.hunks", "accept_all", plug = "vantage-accept-all", desc = "Keep the buffer's hunks" },
  reject_all = { "changes.hunks", "reject_all", plug = "vantage-reject-all", desc = "Revert the buffer's hunks" },
  next_hunk = { "changes.hunks", "next", plug = "vantage-next-hunk", desc = "Go to the next hunk" },
  previous_hunk = { "changes.hunks", "previous", plug = "vantage-previous-hunk", desc = "Go to the previous hunk" },
  restore = { "changes.hunks", "restore", command = "VantageRestore", bang = true, bar = true,
    desc = "Apply hunks left unsaved; with !, discard" },
  diff = { "changes.split", "toggle", command = "VantageDiff", bar = true,
    plug = "vantage-diff", desc = "Show the buffer's hunks side by side" },
  changes = { "changes.quickfix", "fill", command = "VantageChanges", bar = true,
    plug = "vantage-changes", desc = "List the workspace's hunks in quickfix" },

  -- Approvals
  answer = { "approvals", "answer", command = "VantageAnswer", nargs = "*", bang = true,
    complete = "answer", plug = "vantage-answer", desc = "Answer an approval; with !, the oldest" },
  approve = { "approvals", "accept", plug = "vantage-approve", desc = "Allow the waiting tool call" },
  decline = { "approvals", "decline", plug = "vantage-decline", desc = "Deny the waiting tool call" },
  preview_approval = { "approvals", "preview",
    plug = "vantage-preview-approval", desc = "Show what the waiting tool call would do" },
  trust = { "approvals.trust", "run", command = "VantageTrust", bang = true, bar = true,
    desc = "Review the project's settings; with !, revoke" },
  secrets = { "approvals.secrets", "run", command = "VantageSecrets", bar = true,
    desc = "List the masked secrets, and let one through" },

  -- Explanations, annotations, search and tours
  explain = { "explain.question", "explain", command = "VantageExplain", nargs = "*", range = true,
    complete = "runtime", operator = "vantage-explain", desc = "Explain code" },
  question = { "explain.question", "question", command = "VantageQuestion", nargs = "*", range = true,
    complete = "runtime", operator = "vantage-question", desc = "Ask about code" },
  annotate = { "explain.annotate", "annotate", command = "VantageAnnotate", nargs = "*", range = true, bar = true,
    complete = "annotate", desc = "Annotate code" },
  show_annotations = { "explain.notes", "show", command = "VantageAnnotationShow", bar = true,
    desc = "Show the stored annotations" },
  ask_annotation = { "explain.notes.commands", "ask", command = "VantageAnnotationAsk", nargs = "*",
    complete = "runtime", desc = "Ask about the nearest annotation" },
  fix_annotation = { "explain.notes.commands", "fix", command = "VantageAnnotationFix", nargs = "*",
    desc = "Fix what the nearest annotation points out" },
  dismiss_annotation = { "explain.notes.commands", "dismiss", command = "VantageAnnotationDismiss", bar = true,
    desc = "Remove the nearest annotation" },
  clear_annotations = { "explain.notes.commands", "clear", command = "VantageAnnotationClear", bar = true,
    desc = "Remove this buffer's annotations" },
  search = { "explain.search", "search", command = "VantageSearch", nargs = "*", range = true,
    desc = "Search the workspace by meaning" },
  generate_walkthrough = { "explain.walkthrough", "generate", command = "VantageGenerateWalkthrough", nargs = "*", range = true,
    desc = "Write a walkthrough" },
  load_walkthrough = { "explain.walkthrough", "load", command = "VantageLoadWalkthrough", bar = true,
    desc = "Open .vantage/walkthrough.json" },
  generate_diff_tour = { "explain.diff_tour", "generate", command = "VantageGenerateDiffTour", nargs = "*",
    desc = "Write a tour of a change" },
  load_diff_tour = { "explain.diff_tour", "load", command = "VantageLoadDiffTour", bar = true,
    desc = "Open .vantage/diff-tour.json" },
  diff_tour_next = { "explain.tour", "next", command = "VantageDiffTourNext", bar = true,
    plug = "vantage-diff-tour-next", desc = "Go to the tour's next stop" },
  diff_tour_prev = { "explain.tour", "previous", command = "VantageDiffTourPrev", bar = true,
    plug = "vantage-diff-tour-prev", desc = "Go to the tour's previous stop" },
  clear_diff_tour = { "explain.tour", "clear", command = "VantageDiffTourClear", bar = true,
    desc = "Remove the tour's notes" },
  status = { "explain.status", "show", command = "VantageStatus", bar = true,
    desc = "Show the session, the agent context and the request" },
  agent_reset = { "explain.status", "reset", command = "VantageAgentReset", bar = true,
    desc = "Start a new shared session" },
  session_output = { "explain.session_output", "open", command = "VantageSessionOutput", bar = true,
    desc = "Follow the review commands" },

  -- Code review
  review = { "review", "start", command = "VantageReview", nargs = "*", complete = "review", desc = "Review a change" },
  findings = { "review", "list", command = "VantageFindings", bang = true, bar = true,
    desc = "List the latest review's findings; with !, hide" },
  review_tour = { "review", "tour", command = "VantageReviewTour", bar = true,
    desc = "Step through the findings in their diff" },
  fix_finding = { "review.finding_commands", "fix", command = "VantageFindingFix", bar = true,
    plug = "vantage-finding-fix", desc = "Apply the finding's fix as a pending hunk" },
  dismiss_finding = { "review.finding_commands", "dismiss", command = "VantageFindingDismiss", bang = true, bar = true,
    plug = "vantage-finding-dismiss", desc = "Dismiss the finding for good; with !, forget all dismissals" },
  baseline = { "review.baseline", "set", command = "VantageBaseline", bang = true, bar = true,
    desc = "Set the baseline to now; with !, erase it" },
  review_changes = { "review.baseline", "review_changes", command = "VantageReviewChanges", bar = true,
    plug = "vantage-review-changes", desc = "Make hunks of all changes since the baseline" },
  explain_hunk = { "review.baseline", "explain", command = "VantageHunkExplain", bar = true,
    plug = "vantage-hunk-explain", desc = "Explain the hunk at the cursor" },
  comment = { "review.baseline", "comment", command = "VantageComment", nargs = "*", range = true,
    plug = "vantage-comment", desc = "Stage a comment on the hunk or the lines" },

  -- Writing and recalling prompts
  prompt = { "prompts.collect", "open", raw = true },
  set_lens = { "prompts.lens", "command", command = "VantageSetLens", nargs = "*", raw = true,
    complete = "lens", desc = "Say what to pay attention to" },
  prompt_lens = { "prompts.lens", "prompt", raw = true },
  get_lens = { "prompts.lens", "get" },
  clear_lens = { "prompts.lens", "clear", command = "VantageClearLens", bar = true, desc = "Clear the lens" },
  history = { "prompts.history", "entries" },
  history_pick = { "prompts.recall", "pick", command = "VantageHistory", bar = true, desc = "Choose a past prompt" },
  history_clear_workspace = { "prompts.history", "clear_workspace", command = "VantageHistoryClearWorkspace", bar = true,
    desc = "Erase this workspace's prompt history" },
  history_clear_all = { "prompts.history", "clear_all", command = "VantageHistoryClearAll", bar = true,
    desc = "Erase all prompt history" },
  history_import = { "prompts.history", "import", command = "VantageHistoryImport", nargs = "?",
    complete = "file", desc = "Read an NDJSON prompt history" },
  compose = { "composition", "toggle", command = "VantageCompose", bar = true,
    plug = "VantageCompose", desc = "Show or hide the composition" },
  compose_append = { "composition", "append", raw = true },
  compose_send = { "composition", "send", command = "VantageComposeSend", bar = true, desc = "Send the composition" },
  compose_clear = { "composition", "clear", command = "VantageComposeClear", bar = true,
    desc = "Empty the composition" },
  context = { "editor.scope", "params" },
  visual_range = { "editor.scope", "visual_range" },
  format_reference = { "editor.reference", "format" },

  -- Other agents
  agent = { "agents.acp", "run", command = "VantageAgent", nargs = "*",
    complete = "agent", desc = "Choose an outside agent, or its mode, model or session" },
  adjacent = { "agents.adjacent", "run", command = "VantageAdjacent", bang = true, bar = true,
    desc = "Continue from another agent's conversation" },
  cli = { "agents.terminal", "toggle", command = "VantageCLI", nargs = "?", range = true, bar = true,
    complete = "terminal_agent", plug = "vantage-cli", desc = "Show or hide an agent's terminal" },
  cli_send = { "agents.terminal", "send", command = "VantageCLISend", nargs = "*", range = true,
    operator = "vantage-cli-send", desc = "Paste lines and text into the agent" },
  cli_reference = { "agents.terminal", "reference", command = "VantageCLIReference", range = true, bar = true,
    operator = "vantage-cli-reference", desc = "Paste a reference into the agent" },
  cli_compose = { "agents.terminal", "compose", command = "VantageCLICompose", bar = true,
    desc = "Paste the composition into the agent" },
  open_last_turn = { "agents.last_turn", "open", command = "VantageLastTurn", bar = true,
    desc = "Open the adjacent agent's last reply" },
  monitor = { "monitor", "toggle", command = "VantageMonitor", bar = true,
    plug = "VantageMonitor", desc = "Follow the edits of other programs, or stop" },
  monitor_entries = { "monitor", "entries" },

  -- MCP
  connect = { "mcp.host", "connect", command = "VantageConnect", bar = true,
    desc = "Let outside agents reach this Neovim" },
  servers = { "mcp.servers", "run", command = "VantageServers", nargs = "*",
    complete = "servers", desc = "Show the MCP servers, or restart or log in to one" },
  resource = { "mcp.resources", "pick", command = "VantageResource", nargs = "?",
    desc = "Attach a resource of an MCP server to the next prompt" },

  -- Installation
  install = { "install", "run", command = "VantageInstall", bar = true,
    desc = "Download or compile the vantage program" },
  health = { "health", "open", command = "VantageHealth", bar = true,
    desc = "Check the daemon, the settings and the model" },
}
