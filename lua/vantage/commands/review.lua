-- The review and learning commands.
local complete = require("vantage.commands.complete")

---@param words string[]
---@return fun(lead: string): string[]
local function one_of(words)
  return function(lead)
    return vim.tbl_filter(function(word)
      return vim.startswith(word, lead)
    end, words)
  end
end

local modes = one_of({ "general", "learning", "review" })
local scopes = one_of({ "line", "visible", "buffer", "runtime=agent", "runtime=completion" })

---@type vantage.CommandGroup
return {
  commands = {
    explain = { "VantageExplain", { desc = "Explain code", nargs = "*", range = true, complete = complete.runtime } },
    question = {
      "VantageQuestion",
      { desc = "Ask about code", nargs = "*", range = true, complete = complete.runtime },
    },
    set_lens = { "VantageSetLens", { desc = "Say what to pay attention to", nargs = "*", complete = modes } },
    clear_lens = { "VantageClearLens", { desc = "Clear the lens", bar = true } },
    annotate = {
      "VantageAnnotate",
      { desc = "Annotate code", nargs = "*", range = true, bar = true, complete = scopes },
    },
    show_annotations = { "VantageAnnotationShow", { desc = "Show the stored annotations", bar = true } },
    ask_annotation = {
      "VantageAnnotationAsk",
      { desc = "Ask about the nearest annotation", nargs = "*", complete = complete.runtime },
    },
    fix_annotation = { "VantageAnnotationFix", { desc = "Fix what the nearest annotation points out", nargs = "*" } },
    dismiss_annotation = { "VantageAnnotationDismiss", { desc = "Remove the nearest annotation", bar = true } },
    clear_annotations = { "VantageAnnotationClear", { desc = "Remove this buffer's annotations", bar = true } },
    search = { "VantageSearch", { desc = "Search the workspace by meaning", nargs = "*", range = true } },
    generate_walkthrough = { "VantageGenerateWalkthrough", { desc = "Write a walkthrough", nargs = "*", range = true } },
    load_walkthrough = { "VantageLoadWalkthrough", { desc = "Open .vantage/walkthrough.json", bar = true } },
    generate_diff_tour = { "VantageGenerateDiffTour", { desc = "Write a tour of a change", nargs = "*" } },
    load_diff_tour = { "VantageLoadDiffTour", { desc = "Open .vantage/diff-tour.json", bar = true } },
    diff_tour_next = { "VantageDiffTourNext", { desc = "Go to the tour's next stop", bar = true } },
    diff_tour_prev = { "VantageDiffTourPrev", { desc = "Go to the tour's previous stop", bar = true } },
    clear_diff_tour = { "VantageDiffTourClear", { desc = "Remove the tour's notes", bar = true } },
    status = { "VantageStatus", { desc = "Show the session, the agent context and the request", bar = true } },
    session_output = { "VantageSessionOutput", { desc = "Follow the review commands", bar = true } },
    agent_reset = { "VantageAgentReset", { desc = "Start the shared session afresh", bar = true } },
    cancel = { "VantageCancel", { desc = "Stop the answers under way", bar = true } },
    health = { "VantageHealth", { desc = "Check the daemon, the settings and the model", bar = true } },
  },
  plugs = {
    diff_tour_next = { "vantage-diff-tour-next", "Vantage: next stop of the diff tour" },
    diff_tour_prev = { "vantage-diff-tour-prev", "Vantage: previous stop of the diff tour" },
  },
}
