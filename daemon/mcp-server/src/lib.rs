//! The tools that `vantage mcp` serves to guests. A guest is an agent that Vantage did not start.

mod annotations;
mod editors;
mod selection;
mod threads;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value};
use tokio::sync::Mutex;
use vantage_agent::{Agent, ExternalCall, Tool, ToolError};
use vantage_protocol::{
    ApprovalMode, Env, ErrorCode, GuestCall, Problem, ServedTool, ServedTools, SessionId, ToolAnswer,
};
use vantage_workspace::Workspace;

use EditorUse::*;
pub use editors::ActiveEditors;

const NAME_CHARS: usize = 40;
const HOW_TO_CONNECT: &str = "Ask the user to open it in Neovim and run :VantageConnect.";
const REVIEWED: &str =
    " The change is made at once, and the user then accepts or rejects it hunk by hunk in their editor.";

/// The served tools. Built-in tools keep their names, so that the user's rules also apply to guests.
const SERVED_TOOLS: &[(&str, EditorUse)] = &[
    ("selection", Editor),
    ("workspace", Editor),
    ("diagnostics", Editor),
    ("read", Nothing),
    ("search_code", Nothing),
    ("annotate", Viewing),
    ("threads", Nothing),
    ("answer_thread", Viewing),
    ("show_locations", Editor),
    ("show_walkthrough", Editor),
    ("show_diff_tour", Editor),
    ("edit", Review),
    ("write", Review),
    ("history", Nothing),
];

static OWN_TOOLS: LazyLock<Vec<Arc<Tool>>> = LazyLock::new(|| {
    annotations::tools().into_iter().chain(threads::tools()).chain([selection::tool()]).map(Arc::new).collect()
});

/// Whether and why a tool needs a connected editor.
#[derive(Clone, Copy, PartialEq)]
enum EditorUse {
    Nothing,
    /// The tool queries the editor.
    Editor,
    /// The tool works without an editor. Its result is stored, and shown when an editor connects.
    Viewing,
    /// The tool changes a file, and the user needs an editor to review the change.
    Review,
}

#[derive(Default)]
pub struct GuestState {
    pub editors: ActiveEditors,
    /// The session for each workspace and guest name.
    sessions: Mutex<HashMap<(PathBuf, String), SessionId>>,
}

pub fn tools(agent: &Agent) -> ServedTools {
    let serve = |(tool, editor_use): (&Arc<Tool>, EditorUse)| ServedTool {
        name: tool.name().into(),
        description: tool.spec().description.clone() + if editor_use == Review { REVIEWED } else { "" },
        parameters: parameters(tool),
        read_only: editor_use != Review,
    };
    ServedTools { items: served_tools(agent).map(serve).collect() }
}

pub async fn call(
    agent: &Arc<Agent>,
    guests: &GuestState,
    root: PathBuf,
    call: GuestCall,
) -> Result<ToolAnswer, Problem> {
    let GuestCall { tool, arguments, guest, approval, env } = call;
    let Some((tool, editor_use)) = served_tools(agent).find(|(offered, _)| offered.name() == tool) else {
        let names: Vec<_> = served_tools(agent).map(|(offered, _)| offered.name()).collect();
        return Err(ErrorCode::NotFound.because(format!("There is no tool `{tool}`. There are: {}.", names.join(", "))));
    };
    let (editor, setup) = guests.editors.latest(&root).await.unzip();
    let absence = editor.is_none().then(|| format!("No Neovim is connected for {}. {HOW_TO_CONNECT}", root.display()));
    if let (Some(text), Editor | Review) = (&absence, editor_use) {
        return Ok(ToolAnswer { text: text.clone(), is_error: true });
    }
    let guest = name(guest.as_deref().unwrap_or_default());
    let session = guests.session(agent, &root, &guest).await?;
    let external_call = ExternalCall {
        guest,
        session: session.clone(),
        workspace: Workspace::new(root, editor),
        setup: setup.unwrap_or_default(),
        env: env.unwrap_or_else(Env::current),
        approval: approval.unwrap_or(ApprovalMode::Edits),
        cannot_ask_reason: absence.clone(),
        tool: tool.clone(),
        arguments,
    };
    let outcome = agent.run_external_call(external_call).await?;
    let is_error = outcome.is_err();
    let mut text = outcome.unwrap_or_else(|ToolError(text)| text);
    if editor_use == Viewing
        && !is_error
        && let Some(absence) = absence
    {
        text += &format!("\nThe user cannot see it yet. {absence}");
    }
    let notes = agent.store().take_notes(&session).await?;
    if !notes.is_empty() {
        text += &format!("\n\n[Meanwhile]\n{}", agent.secrets.filter.mask(&notes.join("\n")));
    }
    Ok(ToolAnswer { text, is_error })
}

impl GuestState {
    async fn session(&self, agent: &Agent, root: &Path, guest: &str) -> Result<SessionId, Problem> {
        let mut sessions = self.sessions.lock().await;
        let key = (root.to_owned(), guest.to_owned());
        // The user may have deleted the session.
        if let Some(known) = sessions.get(&key)
            && agent.store().session(known).await?.is_some()
        {
            return Ok(known.clone());
        }
        let session = agent.sessions.create_side(root.into()).await?;
        sessions.insert(key, session.clone());
        Ok(session)
    }
}

fn served_tools(agent: &Agent) -> impl Iterator<Item = (&Arc<Tool>, EditorUse)> {
    let find =
        |name| OWN_TOOLS.iter().find(|tool| tool.name() == name).or_else(|| agent.features.toolbox.built_in(name));
    SERVED_TOOLS.iter().filter_map(move |(name, editor_use)| Some((find(*name)?, *editor_use)))
}

/// Returns the tool's schema, always with `properties`. Some providers refuse a schema without that key.
fn parameters(tool: &Tool) -> Map<String, Value> {
    let mut schema = tool.spec().parameters.as_object().cloned().unwrap_or_default();
    schema.entry("properties").or_insert(Map::new().into());
    schema
}

/// Cleans and shortens a guest's name so that it fits on one line of a message.
fn name(given: &str) -> String {
    let name: String = given.trim().chars().filter(|c| !c.is_control()).take(NAME_CHARS).collect();
    if name.is_empty() { "An agent".into() } else { name }
}
