---@meta
-- The parts of the wire format that this client reads. `openapi/openapi.json` has all of it.

---@alias vantage.Runtime "agent"|"completion"

---@class vantage.Problem
---@field code string
---@field detail string

---@class vantage.Result
---@field markdown string

---@class vantage.Context
---@field type "code"|"focus"|"text"|"diff"|"locations"
---@field label? string
---@field items? vantage.Location[]
---@field path? string
---@field language? string
---@field text? string
---@field range? { start: integer, end: integer }
---@field line? integer
---@field cursor? integer
---@field version? vantage.Version

---A version of a file other than the working tree's.
---@alias vantage.Version { label: string, commit: string, side: "left"|"right" }

---@class vantage.NewRun
---@field command? string
---@field prompt? string
---@field args? { runtime: vantage.Runtime }
---@field context? vantage.Context[]
---@field settings? table
---@field steer? boolean
---@field tools? table[]
---@field attachments? { path: string, name: string? }[]

---@class vantage.RunAccepted
---@field id string
---@field session string
---@field cursor string

---@class vantage.Session
---@field id string
---@field kind "chat"|"buddy"|"single"|"side"
---@field workspace string
---@field title string
---@field approval vantage.ApprovalMode
---@field updated_at string

---@class vantage.Entry
---@field id string
---@field run string
---@field kind "user"|"assistant"|"tool"|"notice"|"compaction"
---@field content { type: string, text: string?, label: string?, name: string? }[] Set in user and assistant entries.
---@field model? string
---@field usage? table
---@field cost? number
---@field text string Set in the other kinds of entry.
---@field level? "info"|"warning"|"error"
---@field call string Set in tool entries, like the fields below.
---@field title string
---@field name string
---@field duration_ms integer
---@field changes? vantage.ChangeSummary
---@field status "ok"|"failed"|"denied"|"cancelled"

---@class vantage.EntryPage
---@field items vantage.Entry[]
---@field next? string
---@field cursor string
---@field runs { id: string, prompt: string, started: boolean, steers: boolean? }[]

---An event's `type` decides which of the other fields it has.
---@class vantage.Event
---@field type string
---@field cursor string
---@field run? string
---@field id string
---@field entry any An entry's id. In `entry.added`, it is the whole `vantage.Entry`.
---@field text string
---@field reasoning string
---@field prompt string
---@field command? string
---@field steers? boolean
---@field calls vantage.PreparingCall[]
---@field totals? vantage.RunTotals
---@field model string
---@field call string
---@field title string
---@field approval vantage.ApprovalMode
---@field items vantage.Todo[]
---@field task vantage.Task
---@field attempt integer
---@field wait_ms integer
---@field status "completed"|"cancelled"|"failed"|"interrupted"
---@field result? vantage.Result
---@field error? vantage.Problem

---@alias vantage.PreparingCall { title: string, lines: integer, bytes: integer }
---@alias vantage.LineCounts { added: integer, removed: integer }
---@alias vantage.ChangeSummary { file_count: integer, lines: vantage.LineCounts?, files: vantage.FileSummary[] }
---@alias vantage.RunTotals { duration_ms: integer, calls: integer, cost: number? }

---@class vantage.FileSummary
---@field path string Relative to the workspace, unless the file is outside it.
---@field kind "changed"|"created"|"deleted"|"renamed"
---@field renamed_from? string
---@field lines? vantage.LineCounts
---@field line integer
---@field diff? { added: boolean, line: integer, text: string }[]

---@class vantage.RunSummary
---@field status? "completed"|"cancelled"|"failed"|"interrupted"
---@field totals? vantage.RunTotals
---@field changes vantage.ChangeSummary
---@field pending { path: string, hunks: string[] }[]
---@field labels { files: string?, pending: string?, time: string?, cost: string? }

---@alias vantage.WordSpan { line: integer, start: integer, end: integer }

---@class vantage.Hunk
---@field id string
---@field session string
---@field line integer Counted from 1. For a deletion, it is the line after the deleted text.
---@field count integer
---@field summary string
---@field old string[]
---@field removed vantage.WordSpan[]
---@field added vantage.WordSpan[]
---@field author_unknown? boolean
---@field mixed? boolean Another program has changed the hunk's words, so it cannot be rejected.
---@field whole_file? boolean The change has no lines, and `summary` describes it.

---@class vantage.FileChanges
---@field path string
---@field serial? integer
---@field version? integer
---@field hunks vantage.Hunk[]
---@field offered integer

---@alias vantage.Risk "safe"|"info"|"warn"

---@class vantage.Approval
---@field id string
---@field run string
---@field session string
---@field workspace string
---@field conversation string
---@field sub_agent? string
---@field tool string
---@field title string
---@field reason string
---@field risk vantage.Risk
---@field diff? string
---@field rule? string
---@field always_allows? string
---@field conversation_allows? string
---@field hint? string
---@field choices? string[] Set if this is a question from the model. `title` is then the question.
