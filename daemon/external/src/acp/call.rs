//! An agent's tool call, put together from its updates, and what is stored of it.

use std::path::PathBuf;
use std::time::Instant;

use agent_client_protocol::v1::schema::{
    self as acp, ContentBlock, Diff, EmbeddedResourceResource, ToolCallContent, ToolCallStatus, ToolCallUpdateFields,
    ToolKind,
};
use serde_json::{Map, Value};
use vantage_agent::{Refused, RunContext};
use vantage_changes::text::unified;
use vantage_protocol::{EntryId, ToolCall, ToolResult, ToolStatus};
use vantage_workspace::{Place, Workspace};

const UNKEPT: &str = "[The output is not kept.]";
const RESULT_BYTES: usize = 50_000;
/// What every provider takes.
const NAME_CHARS: usize = 64;

#[derive(Clone)]
pub struct Call {
    /// An agent's own may repeat, or hold characters that a provider refuses.
    pub id: String,
    pub said: acp::ToolCall,
    /// What the agent first called it, which is most often the tool's name.
    pub label: String,
    /// The tool of `vantage mcp` that it stands for.
    pub served: Option<String>,
    pub refused: Option<Refused>,
    pub is_announced: bool,
    /// What its terminals have printed.
    printed: String,
    /// The files of its earlier diffs. An update replaces the content, often with a mere word of success.
    diffed: Vec<PathBuf>,
    began: Instant,
}

impl Call {
    pub fn new(said: acp::ToolCall) -> Self {
        let (id, label) = (EntryId::generate().to_string(), said.name.clone().unwrap_or_else(|| said.title.clone()));
        let (printed, began) = (String::new(), Instant::now());
        Self { id, said, label, served: None, refused: None, is_announced: false, printed, diffed: Vec::new(), began }
    }

    pub fn update(&mut self, mut fields: ToolCallUpdateFields) {
        // A request for permission often says less than the updates before it.
        fields.locations.take_if(|locations| locations.is_empty());
        fields.title.take_if(|title| title.is_empty());
        if let (Some(Value::Object(known)), Some(Value::Object(new))) = (&self.said.raw_input, &fields.raw_input)
            && new.len() < known.len()
        {
            fields.raw_input = Some(known.clone().into_iter().chain(new.clone()).collect::<Map<_, _>>().into());
        }
        if fields.content.is_some() {
            let new: Vec<_> =
                self.diffs().map(|diff| diff.path.clone()).filter(|path| !self.diffed.contains(path)).collect();
            self.diffed.extend(new);
        }
        self.said.update(fields);
    }

    pub fn print(&mut self, more: &str) {
        self.printed.push_str(more);
        self.printed.drain(..self.printed.ceil_char_boundary(self.printed.len().saturating_sub(RESULT_BYTES)));
    }

    /// What may be the name of a server's tool. A command or a path can be spelled like anything.
    pub fn tool_labels(&self) -> impl Iterator<Item = &str> {
        let is_unspecific = match self.said.kind {
            ToolKind::Other => true,
            ToolKind::Execute => self.command().is_none(),
            _ => false,
        };
        let may_be = is_unspecific && self.diffs().next().is_none();
        [&*self.label, &*self.said.title].into_iter().filter(move |_| may_be)
    }

    pub fn is_over(&self) -> bool {
        matches!(self.said.status, ToolCallStatus::Completed | ToolCallStatus::Failed)
    }

    pub fn changes_files(&self) -> bool {
        let by_kind = matches!(self.said.kind, ToolKind::Edit | ToolKind::Delete | ToolKind::Move);
        self.served.is_none() && (by_kind || !self.diffed.is_empty() || self.diffs().next().is_some())
    }

    pub fn diffs(&self) -> impl Iterator<Item = &Diff> {
        self.said
            .content
            .iter()
            .filter_map(|part| if let ToolCallContent::Diff(diff) = part { Some(diff) } else { None })
    }

    pub fn terminals(&self) -> impl Iterator<Item = &str> {
        self.said.content.iter().filter_map(|part| match part {
            ToolCallContent::Terminal(terminal) => Some(&*terminal.terminal_id.0),
            _ => None,
        })
    }

    pub fn places(&self, workspace: &Workspace) -> Vec<Place> {
        let named =
            self.diffs().map(|diff| &diff.path).chain(self.said.locations.iter().map(|location| &location.path));
        let argument = ["path", "file_path", "filePath"].iter().find_map(|key| self.argument(key)).map(PathBuf::from);
        let mut places: Vec<Place> = Vec::new();
        for place in named.chain(&self.diffed).chain(&argument).map(|path| workspace.place(path)) {
            if places.iter().all(|known| known.real != place.real) {
                places.push(place);
            }
        }
        places
    }

    /// Those of its places that the gate hides, and that the agent has now seen all the same.
    pub fn revealed(&self, run_context: &RunContext) -> Vec<Place> {
        if self.refused.is_some() || self.said.status == ToolCallStatus::Failed {
            Vec::new()
        } else {
            self.hidden(run_context)
        }
    }

    fn hidden(&self, run_context: &RunContext) -> Vec<Place> {
        let is_hidden = |place: &Place| run_context.gate.hides(&place.real) || run_context.gate.hides(&place.named);
        self.places(&run_context.workspace).into_iter().filter(is_hidden).collect()
    }

    pub fn argument(&self, key: &str) -> Option<&str> {
        self.said.raw_input.as_ref()?[key].as_str()
    }

    /// The command line that it runs, if the agent says.
    pub fn command(&self) -> Option<String> {
        match &self.said.raw_input.as_ref()?["command"] {
            Value::String(line) => Some(line.clone()),
            Value::Array(words) => Some(command_line(&words.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?)),
            _ => None,
        }
    }

    /// That of the built-in tool which does the same, where there is one.
    pub fn name(&self) -> String {
        let usual = match self.said.kind {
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
        let verb = match self.said.kind {
            _ if self.served.is_some() => return [self.name()].into_iter().chain(places).collect::<Vec<_>>().join(" "),
            ToolKind::Execute => {
                return self.command().map_or_else(|| self.said.title.clone(), |line| format!("$ {line}"));
            }
            ToolKind::Read => "read",
            ToolKind::Edit => "edit",
            ToolKind::Delete => "remove",
            ToolKind::Move => "rename",
            _ => return self.said.title.clone(),
        };
        if places.is_empty() { self.said.title.clone() } else { format!("{verb} {}", places.join(", ")) }
    }

    pub fn output(&self, workspace: &Workspace) -> String {
        let parts = self.said.content.iter().filter_map(|part| match part {
            ToolCallContent::Content(content) => Some(words(&content.content)),
            ToolCallContent::Diff(Diff { path, old_text, new_text, .. }) => {
                Some(unified(&workspace.show(path), old_text.as_deref().map(str::as_bytes), Some(new_text.as_bytes())))
            }
            _ => None,
        });
        let parts: Vec<_> = parts.chain([self.printed.clone()]).filter(|part| !part.is_empty()).collect();
        match &self.said.raw_output {
            Some(Value::String(raw)) if parts.is_empty() => raw.clone(),
            Some(raw) if parts.is_empty() && !raw.is_null() => raw.to_string(),
            _ => parts.join("\n"),
        }
    }

    /// One that is not over counts as cancelled. What an agent reads by itself has passed no gate, and what is stored
    /// goes on to other models and to guests.
    pub fn stored(self, run_context: &RunContext, redact: impl Fn(&str) -> String) -> (ToolCall, ToolResult) {
        let (workspace, is_hidden) = (&run_context.workspace, !self.hidden(run_context).is_empty());
        let is_unkept = is_hidden || matches!(self.said.kind, ToolKind::Read | ToolKind::Search);
        let (name, title) = (self.name(), redact(&self.title(workspace)));
        let mut output = if is_unkept { UNKEPT.into() } else { redact(&self.output(workspace)) };
        if output.len() > RESULT_BYTES {
            output.truncate(output.floor_char_boundary(RESULT_BYTES));
            output.push_str("\n[The rest is not kept.]");
        }
        let (status, text) = match (self.refused, self.said.status) {
            (Some(refused), _) => (refused.status, refused.text),
            (None, ToolCallStatus::Completed) => (ToolStatus::Ok, output),
            (None, ToolCallStatus::Failed) => (ToolStatus::Failed, output),
            _ => (
                ToolStatus::Cancelled,
                "The turn ended before this call gave a result. It may have had an effect.".into(),
            ),
        };
        // Those of an edit quote the file.
        let input = self.said.raw_input.filter(|_| !is_hidden);
        let arguments = input.and_then(|input| serde_json::from_str(&redact(&input.to_string())).ok());
        let duration_ms = self.began.elapsed().as_millis() as u64;
        let result = ToolResult {
            call: self.id.clone(),
            name: name.clone(),
            title,
            status,
            text,
            media: Vec::new(),
            duration_ms,
        };
        (
            ToolCall { id: self.id, name, arguments: arguments.unwrap_or_default(), invalid: None, native: None }
                .storable(),
            result,
        )
    }
}

/// A piece of content as text.
pub fn words(content: &ContentBlock) -> String {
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

/// A program and its arguments as a line for a shell. A shell that is only given a line to run stands for that line.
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
