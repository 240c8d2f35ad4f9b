//! Builds an agent's tool call from its updates, and converts the call to the form that is stored.

use std::path::{Path, PathBuf};
use std::time::Instant;

use agent_client_protocol::v1::schema::{
    self as acp, ContentBlock, Diff, EmbeddedResourceResource, ToolCallContent, ToolCallStatus, ToolCallUpdateFields,
    ToolKind,
};
use serde_json::{Map, Value};
use vantage_agent::{Refused, RunContext, ScreenedOutput};
use vantage_changes::text::unified;
use vantage_protocol::{EntryId, ToolCall, ToolResult, ToolStatus};
use vantage_workspace::{Place, Workspace};

use crate::acp::workarounds::patch_kind;
use crate::forks::filter::files::Files;
use crate::json_lines::unwrap_json_lines;

const OUTPUT_NOT_KEPT: &str = "[The output is not kept.]";
const RESULT_BYTES: usize = 50_000;
/// The longest tool name that every provider accepts.
const NAME_CHARS: usize = 64;

#[derive(Clone)]
pub struct Call {
    /// An id that Vantage generates. The agent's own ids may repeat, or contain characters that a provider refuses.
    pub id: String,
    pub reported: acp::ToolCall,
    /// The first name or title that the agent gave the call. This is usually the tool's name.
    pub label: String,
    /// The name of the `vantage mcp` tool, if the call is to one of those tools.
    pub served: Option<String>,
    pub refused: Option<Refused>,
    pub is_announced: bool,
    /// The output of the call's terminals.
    printed: String,
    /// The files in the call's earlier diffs. An update replaces the diffs, often with only a success message.
    diffed: Vec<PathBuf>,
    started_at: Instant,
}

/// A call in the form that is stored.
pub struct StoredCall {
    pub call: ToolCall,
    pub result: ToolResult,
    /// The files that the agent has seen through the call, including hidden ones. `privacy` rules apply to the
    /// conversation for each of them.
    pub seen: Vec<PathBuf>,
}

impl Call {
    pub fn new(reported: acp::ToolCall) -> Self {
        let id = EntryId::generate().to_string();
        let label = reported.name.clone().unwrap_or_else(|| reported.title.clone());
        let printed = String::new();
        let started_at = Instant::now();
        Self {
            id,
            reported,
            label,
            served: None,
            refused: None,
            is_announced: false,
            printed,
            diffed: Vec::new(),
            started_at,
        }
    }

    pub fn update(&mut self, mut fields: ToolCallUpdateFields) {
        // A permission request often has fewer details than earlier updates, so keep the known details.
        fields.locations.take_if(|locations| locations.is_empty());
        fields.title.take_if(|title| title.is_empty());
        if let (Some(Value::Object(known)), Some(Value::Object(new))) = (&self.reported.raw_input, &fields.raw_input)
            && new.len() < known.len()
        {
            fields.raw_input = Some(known.clone().into_iter().chain(new.clone()).collect::<Map<_, _>>().into());
        }
        if fields.content.is_some() {
            let new: Vec<_> =
                self.diffs().map(|diff| diff.path.clone()).filter(|path| !self.diffed.contains(path)).collect();
            self.diffed.extend(new);
        }
        self.reported.update(fields);
    }

    pub fn print(&mut self, more: &str) {
        self.printed.push_str(more);
        let excess = self.printed.len().saturating_sub(RESULT_BYTES);
        self.printed.drain(..self.printed.ceil_char_boundary(excess));
    }

    /// Returns the labels that may name an MCP tool. Commands and file operations have no such labels, because a
    /// command or a path can look like any tool name.
    pub fn tool_labels(&self) -> impl Iterator<Item = &str> {
        let is_unspecific = match self.reported.kind {
            ToolKind::Other => true,
            ToolKind::Execute => self.command().is_none(),
            _ => false,
        };
        let may_be = is_unspecific && self.diffs().next().is_none();
        [&*self.label, &*self.reported.title].into_iter().filter(move |_| may_be)
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.reported.status, ToolCallStatus::Completed | ToolCallStatus::Failed)
    }

    pub fn changes_files(&self) -> bool {
        let by_kind = matches!(self.reported.kind, ToolKind::Edit | ToolKind::Delete | ToolKind::Move);
        self.served.is_none() && (by_kind || !self.diffed.is_empty() || self.diffs().next().is_some())
    }

    /// Returns whether the call edits files or runs a command.
    pub fn may_write(&self) -> bool {
        self.changes_files() || (self.served.is_none() && self.reported.kind == ToolKind::Execute)
    }

    /// Returns whether the model is still writing the call's arguments, so that the call cannot run yet.
    pub fn lacks_arguments(&self) -> bool {
        let reported = &self.reported;
        let has_empty_input = reported.raw_input.as_ref().and_then(Value::as_object).is_some_and(Map::is_empty);
        has_empty_input && reported.status == ToolCallStatus::Pending && reported.locations.is_empty()
    }

    /// Returns whether the call deletes this file.
    pub fn removes(&self, workspace: &Workspace, place: &Place) -> bool {
        self.reported.kind == ToolKind::Delete
            || self.diffs_of(workspace, place).into_iter().any(|diff| patch_kind(diff) == Some("delete"))
    }

    /// Returns the old and the new path of each file that the call may move.
    ///
    /// Codex lists the two paths one after the other, and gives the diffs under the new path.
    pub fn moves(&self, workspace: &Workspace) -> Vec<(Place, Place)> {
        let listed: Vec<_> = self.reported.locations.iter().map(|location| workspace.place(&location.path)).collect();
        let is_single_move = self.reported.kind == ToolKind::Move && listed.len() == 2;
        let is_patched_move = |from, to| {
            self.diffs_of(workspace, from).is_empty()
                && self.diffs_of(workspace, to).into_iter().any(|diff| patch_kind(diff) == Some("update"))
        };
        let pairs = listed.iter().zip(listed.iter().skip(1));
        let moves = pairs.filter(|(from, to)| is_single_move || is_patched_move(*from, *to));
        moves.map(|(from, to)| (from.clone(), to.clone())).collect()
    }

    pub fn diffs_of(&self, workspace: &Workspace, place: &Place) -> Vec<&Diff> {
        self.diffs().filter(|diff| workspace.place(&diff.path).real == place.real).collect()
    }

    pub fn diffs(&self) -> impl Iterator<Item = &Diff> {
        self.reported
            .content
            .iter()
            .filter_map(|part| if let ToolCallContent::Diff(diff) = part { Some(diff) } else { None })
    }

    pub fn terminals(&self) -> impl Iterator<Item = &str> {
        self.reported.content.iter().filter_map(|part| match part {
            ToolCallContent::Terminal(terminal) => Some(&*terminal.terminal_id.0),
            _ => None,
        })
    }

    pub fn places(&self, workspace: &Workspace) -> Vec<Place> {
        let named =
            self.diffs().map(|diff| &diff.path).chain(self.reported.locations.iter().map(|location| &location.path));
        let argument = ["path", "file_path", "filePath"].iter().find_map(|key| self.argument(key)).map(PathBuf::from);
        let mut places: Vec<Place> = Vec::new();
        for place in named.chain(&self.diffed).chain(&argument).map(|path| workspace.place(path)) {
            if places.iter().all(|known| known.real != place.real) {
                places.push(place);
            }
        }
        places
    }

    /// Returns the hidden files that the call or its command names.
    fn hidden(&self, folder: &Path, run_context: &RunContext) -> Vec<Place> {
        let workspace = &run_context.workspace;
        let is_hidden = |place: &Place| run_context.gate.hides(&place.real) || run_context.gate.hides(&place.named);
        let in_command = Files::new(run_context).named_in_command(&self.command().unwrap_or_default(), folder);
        let in_command = in_command.iter().map(|file| workspace.place(&file.name)).filter(|place| place.real.is_file());
        self.places(workspace).into_iter().filter(is_hidden).chain(in_command).collect()
    }

    pub fn argument(&self, key: &str) -> Option<&str> {
        self.reported.raw_input.as_ref()?[key].as_str()
    }

    /// Returns the call's command line, if the agent reported one.
    pub fn command(&self) -> Option<String> {
        match &self.reported.raw_input.as_ref()?["command"] {
            Value::String(line) => Some(line.clone()),
            Value::Array(words) => Some(command_line(&words.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?)),
            _ => None,
        }
    }

    /// Returns the name of the equivalent built-in tool. Without an equivalent, the name is made from the label.
    pub fn name(&self) -> String {
        let usual = match self.reported.kind {
            _ if self.served.is_some() => self.served.as_deref(),
            ToolKind::Read => Some("read"),
            ToolKind::Edit => Some("edit"),
            ToolKind::Delete => Some("remove_file"),
            ToolKind::Move => Some("rename_file"),
            ToolKind::Search => Some("grep"),
            ToolKind::Execute => Some("bash"),
            ToolKind::Fetch => Some("fetch"),
            _ => None,
        };
        let legal = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        usual.map_or_else(
            || "agent_".chars().chain(self.label.chars().map(legal)).take(NAME_CHARS).collect(),
            Into::into,
        )
    }

    pub fn title(&self, workspace: &Workspace) -> String {
        let places: Vec<_> = self.places(workspace).iter().map(Place::to_string).collect();
        let verb = match self.reported.kind {
            _ if self.served.is_some() => return [self.name()].into_iter().chain(places).collect::<Vec<_>>().join(" "),
            ToolKind::Execute => {
                return self.command().map_or_else(|| self.reported.title.clone(), |line| format!("$ {line}"));
            }
            ToolKind::Read => "read",
            ToolKind::Edit => "edit",
            ToolKind::Delete => "remove",
            ToolKind::Move => "rename",
            _ => return self.reported.title.clone(),
        };
        if places.is_empty() { self.reported.title.clone() } else { format!("{verb} {}", places.join(", ")) }
    }

    pub fn output(&self, workspace: &Workspace) -> String {
        let parts = self.reported.content.iter().filter_map(|part| match part {
            ToolCallContent::Content(content) => Some(content_text(&content.content)),
            ToolCallContent::Diff(Diff { path, old_text, new_text, .. }) => {
                Some(unified(&workspace.show(path), old_text.as_deref().map(str::as_bytes), Some(new_text.as_bytes())))
            }
            _ => None,
        });
        let parts: Vec<_> = parts.chain([self.printed.clone()]).filter(|part| !part.is_empty()).collect();
        match &self.reported.raw_output {
            Some(Value::String(raw)) if parts.is_empty() => raw.clone(),
            Some(raw) if parts.is_empty() && !raw.is_null() => raw.to_string(),
            _ => parts.join("\n"),
        }
    }

    /// Converts the call to a stored call and result. An unfinished call counts as cancelled. This function blocks.
    ///
    /// The output of reads and searches is dropped. The gate did not check what the agent read, and stored text is
    /// later sent to other models and agents.
    pub fn stored(self, run_context: &RunContext, redact: impl Fn(&str) -> String) -> StoredCall {
        let workspace = &run_context.workspace;
        let folder = workspace.place(self.argument("cwd").or(self.argument("workdir")).unwrap_or(".")).real;
        let hidden = self.hidden(&folder, run_context);
        let is_hidden = !hidden.is_empty();
        let drops_output = is_hidden || matches!(self.reported.kind, ToolKind::Read | ToolKind::Search);
        let name = self.name();
        let title = redact(&self.title(workspace));
        let mut printed = redact(&self.output(workspace));
        unwrap_json_lines(&mut printed);
        let named: Vec<_> = self.places(workspace).into_iter().chain(hidden).map(|place| place.real).collect();
        let ScreenedOutput { text, quoted, withheld } = ScreenedOutput::of(&printed, &folder, &named, run_context);
        // A command can print a file and fail afterwards.
        let has_failed = self.reported.status == ToolCallStatus::Failed && self.reported.kind != ToolKind::Execute;
        let seen = if self.refused.is_some() || has_failed { Vec::new() } else { [named, quoted, withheld].concat() };
        let mut output = if drops_output { OUTPUT_NOT_KEPT.into() } else { text };
        if output.len() > RESULT_BYTES {
            output.truncate(output.floor_char_boundary(RESULT_BYTES));
            output.push_str("\n[The rest is not kept.]");
        }
        let (status, text) = match (self.refused, self.reported.status) {
            (Some(refused), _) => (refused.status, refused.text),
            (None, ToolCallStatus::Completed) => (ToolStatus::Ok, output),
            (None, ToolCallStatus::Failed) => (ToolStatus::Failed, output),
            _ => (
                ToolStatus::Cancelled,
                "The turn ended before this call gave a result. It may have had an effect.".into(),
            ),
        };
        // The arguments of an edit quote the file, so they are dropped if the file is hidden.
        let input = self.reported.raw_input.filter(|_| !is_hidden);
        let arguments = input.and_then(|input| serde_json::from_str(&redact(&input.to_string())).ok());
        let duration_ms = self.started_at.elapsed().as_millis() as u64;
        let result = ToolResult {
            call: self.id.clone(),
            name: name.clone(),
            title,
            status,
            text,
            media: Vec::new(),
            duration_ms,
            changes: None,
        };
        let call =
            ToolCall { id: self.id, name, arguments: arguments.unwrap_or_default(), invalid: None, native: None };
        StoredCall { call: call.storable(), result, seen }
    }
}

/// Converts a content block to text.
pub fn content_text(content: &ContentBlock) -> String {
    match content {
        ContentBlock::Text(text) => text.text.clone(),
        ContentBlock::ResourceLink(link) => format!("[{}]({})", link.name, link.uri),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            EmbeddedResourceResource::TextResourceContents(resource) => resource.text.clone(),
            _ => "[a file]".into(),
        },
        ContentBlock::Image(_) => "[an image]".into(),
        _ => "[a recording]".into(),
    }
}

/// Joins a program and its arguments into a shell command line. For `sh -c LINE`, returns `LINE`.
pub fn command_line(words: &[&str]) -> String {
    const SHELLS: [&str; 3] = ["sh", "bash", "zsh"];
    let is_shell = |program: &str| SHELLS.contains(&program.trim_start_matches("/usr").trim_start_matches("/bin/"));
    match words {
        [line] => (*line).into(),
        [program, "-c" | "-lc", line] if is_shell(program) => (*line).into(),
        _ => words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "),
    }
}

pub fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:,@+".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
