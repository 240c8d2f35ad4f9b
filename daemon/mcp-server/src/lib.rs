//! What agents that Vantage did not start can do in the user's editor. `vantage mcp` serves it.

mod hosts;
mod selection;
mod showing;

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

use Need::*;
pub use hosts::Hosts;

const NAME_CHARS: usize = 40;
const HOW_TO_CONNECT: &str = "Ask the user to open it in Neovim and run :VantageConnect.";
const REVIEWED: &str =
    " The change is made at once, and the user then accepts or rejects it hunk by hunk in their editor.";

/// Built-in tools keep their names, so that the user's rules hold for guests too.
const OFFERS: &[(&str, Need)] = &[
    ("selection", Editor),
    ("workspace", Editor),
    ("diagnostics", Editor),
    ("read", Nothing),
    ("annotate", Viewing),
    ("show_locations", Editor),
    ("show_walkthrough", Editor),
    ("show_diff_tour", Editor),
    ("edit", Review),
    ("write", Review),
    ("history", Nothing),
];

static OWN_TOOLS: LazyLock<Vec<Arc<Tool>>> =
    LazyLock::new(|| showing::tools().into_iter().chain([selection::tool()]).map(Arc::new).collect());

/// What a tool needs of the user's editor.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Nothing,
    /// It is asked.
    Editor,
    /// What the tool leaves is stored, and shown when one connects.
    Viewing,
    /// It changes a file, and the editor is where the user would notice.
    Review,
}

#[derive(Default)]
pub struct Guests {
    pub hosts: Hosts,
    /// By workspace and guest.
    sessions: Mutex<HashMap<(PathBuf, String), SessionId>>,
}

pub fn tools(agent: &Agent) -> ServedTools {
    let serve = |(tool, need): (&Arc<Tool>, Need)| ServedTool {
        name: tool.name().into(),
        description: tool.spec().description.clone() + if need == Review { REVIEWED } else { "" },
        parameters: parameters(tool),
        read_only: need != Review,
    };
    ServedTools { items: offers(agent).map(serve).collect() }
}

pub async fn call(agent: &Arc<Agent>, guests: &Guests, root: PathBuf, call: GuestCall) -> Result<ToolAnswer, Problem> {
    let GuestCall { tool, arguments, guest, approval, env } = call;
    let Some((tool, need)) = offers(agent).find(|(offered, _)| offered.name() == tool) else {
        let names: Vec<_> = offers(agent).map(|(offered, _)| offered.name()).collect();
        return Err(ErrorCode::NotFound.because(format!("There is no tool `{tool}`. There are: {}.", names.join(", "))));
    };
    let (editor, setup) = guests.hosts.latest(&root).await.unzip();
    let absence = editor.is_none().then(|| format!("No Neovim is connected for {}. {HOW_TO_CONNECT}", root.display()));
    if let (Some(text), Editor | Review) = (&absence, need) {
        return Ok(ToolAnswer { text: text.clone(), is_error: true });
    }
    let guest = name(guest.as_deref().unwrap_or_default());
    let session = guests.session(agent, &root, &guest).await?;
    let visit = ExternalCall {
        guest,
        session: session.clone(),
        workspace: Workspace::new(root, editor),
        setup: setup.unwrap_or_default(),
        env: env.unwrap_or_else(Env::current),
        approval: approval.unwrap_or(ApprovalMode::Edits),
        absence: absence.clone(),
        tool: tool.clone(),
        arguments,
    };
    let outcome = agent.run_external_call(visit).await?;
    let (is_error, mut text) = (outcome.is_err(), outcome.unwrap_or_else(|ToolError(text)| text));
    let unseen = absence.filter(|_| need == Viewing && !is_error);
    text.extend(unseen.map(|absence| format!("\nThe user cannot see it yet. {absence}")));
    let notes = agent.store().take_notes(&session).await?;
    text.extend((!notes.is_empty()).then(|| format!("\n\n[Meanwhile]\n{}", notes.join("\n"))));
    Ok(ToolAnswer { text, is_error })
}

impl Guests {
    async fn session(&self, agent: &Agent, root: &Path, guest: &str) -> Result<SessionId, Problem> {
        let (mut sessions, key) = (self.sessions.lock().await, (root.to_owned(), guest.to_owned()));
        // The user may have erased it.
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

fn offers(agent: &Agent) -> impl Iterator<Item = (&Arc<Tool>, Need)> {
    let find =
        |name| OWN_TOOLS.iter().find(|tool| tool.name() == name).or_else(|| agent.features.toolbox.built_in(name));
    OFFERS.iter().filter_map(move |(name, need)| Some((find(*name)?, *need)))
}

/// Some of the providers that guests use refuse a schema with no `properties`.
fn parameters(tool: &Tool) -> Map<String, Value> {
    let mut schema = tool.spec().parameters.as_object().cloned().unwrap_or_default();
    schema.entry("properties").or_insert(Map::new().into());
    schema
}

/// Fit for one line of a message.
fn name(given: &str) -> String {
    let name: String = given.trim().chars().filter(|c| !c.is_control()).take(NAME_CHARS).collect();
    if name.is_empty() { "An agent".into() } else { name }
}
