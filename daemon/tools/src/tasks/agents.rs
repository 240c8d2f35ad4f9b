//! Loads the definitions of sub-agents: the built-in explorer, then the user's, then the project's. A later definition
//! overrides an earlier one with the same name.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use vantage_agent::{Definition, Instruction, RunContext};
use vantage_config::{Document, DocumentError, tool_name};
use vantage_protocol::Problem;

pub const EXPLORER: &str = "explore";
const IN_PROJECT: &str = ".vantage/agents";

#[derive(Default)]
pub struct Agents {
    pub by_name: BTreeMap<String, Agent>,
    pub errors: Vec<DocumentError>,
}

pub struct Agent {
    pub description: String,
    pub system: String,
    pub tools: Vec<String>,
    pub model: Option<String>,
    pub always_asks: bool,
    pub has_worktree: bool,
    /// The agent names a model, but that choice is ignored until the user trusts the project.
    waits_for_trust: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    description: String,
    tools: Tools,
    model: Option<String>,
    #[serde(default)]
    require_confirmation: bool,
    isolation: Option<Isolation>,
    /// This key is accepted but ignored, since the agent's name comes from its file's path.
    #[serde(default, rename = "name")]
    _name: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Isolation {
    Worktree,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of tools")]
enum Tools {
    Listed(Vec<String>),
    Joined(String),
}

impl Agents {
    pub async fn load(run_context: &RunContext) -> Result<Self, Problem> {
        let root = run_context.workspace.root();
        let mut agents = Self::default();
        agents.add(EXPLORER.into(), Ok(Agent::explorer()));
        for (name, path) in Document::find(&run_context.paths().config.join("agents"), &["md"]) {
            agents.add(
                name,
                run_context.auto_load(&path, Some(Path::new("/"))).and_then(|file| Agent::checked(&file, run_context)),
            );
        }
        let in_project = Document::find(&root.join(IN_PROJECT), &["md"]).into_iter();
        let in_project: Vec<_> = in_project
            .map(|(name, path)| {
                (name, run_context.auto_load(&path, None).and_then(|file| Agent::checked(&file, run_context)))
            })
            .collect();
        let granted = if in_project.is_empty() { Vec::new() } else { grants(root) };
        let is_trusted = run_context.agent().trust.covers(root, &granted).await?;
        for (name, mut agent) in in_project {
            if let Ok(agent) = &mut agent {
                let is_withheld = |model: &mut String| !is_trusted || !granted.contains(&grant(&name, model));
                agent.waits_for_trust = agent.model.take_if(is_withheld).is_some();
            }
            agents.add(name, agent);
        }
        Ok(agents)
    }

    /// Lists the agents for the model. Returns `None` if there is only the explorer, which the `task` tool already
    /// describes.
    pub fn listing(&self) -> Option<Instruction> {
        let lines = self.by_name.iter().map(|(name, agent)| format!("- {name}: {}", agent.description));
        let heading = "Agents for the task tool".into();
        let text = lines.collect::<Vec<_>>().join("\n");
        (self.by_name.len() > 1).then_some(Instruction { heading, text, needs: Some("task") })
    }

    pub fn remarks(&self) -> impl Iterator<Item = String> {
        let waiting = self.by_name.iter().filter(|(_, agent)| agent.waits_for_trust);
        let waiting = waiting.map(|(name, _)| {
            format!("The model of the agent {name} waits for your trust: see :VantageTrust or `vantage trust`.")
        });
        self.errors.iter().map(|error| format!("Skipped {error}")).chain(waiting)
    }

    fn add(&mut self, name: String, agent: Result<Agent, DocumentError>) {
        match agent {
            Ok(agent) => drop(self.by_name.insert(name, agent)),
            Err(error) => self.errors.push(error),
        }
    }
}

impl Agent {
    pub fn describe(&self) -> String {
        let model = self.model.as_deref().or(self.waits_for_trust.then_some("its model waits for trust"));
        [&*self.description, &self.tools.join(", ")].into_iter().chain(model).collect::<Vec<_>>().join(" · ")
    }

    fn explorer() -> Self {
        Self {
            description: "searches and reads code, and reports what it found".into(),
            system: include_str!("prompts/explore.md").into(),
            tools: Definition::READING_TOOLS.map(Into::into).into(),
            model: None,
            always_asks: false,
            has_worktree: false,
            waits_for_trust: false,
        }
    }

    fn of(file: &Document) -> Result<Self, DocumentError> {
        let file = Document::new(file.path(), file.text()).with_quoted_values(&["description"]);
        let (Header { description, tools, model, require_confirmation, isolation, .. }, system) = file.parse()?;
        if system.is_empty() {
            return Err(file.error_at(system, "the agent's system prompt is missing; it follows the front matter"));
        }
        let tools = match tools {
            Tools::Listed(listed) => listed,
            Tools::Joined(joined) => joined.split(',').map(|name| name.trim().into()).collect(),
        };
        let description = description.trim().replace('\n', " ");
        let system = system.into();
        Ok(Self {
            description,
            system,
            tools,
            model,
            always_asks: require_confirmation,
            has_worktree: isolation.is_some(),
            waits_for_trust: false,
        })
    }

    /// Parses an agent's file, checks that its tools exist, and converts their names to Vantage's names.
    fn checked(file: &Document, run_context: &RunContext) -> Result<Self, DocumentError> {
        let mut agent = Self::of(file)?;
        for name in &mut agent.tools {
            match run_context.tools.iter().find(|tool| tool.name().eq_ignore_ascii_case(tool_name(name))) {
                Some(tool) if tool.name() == "task" => {
                    return Err(file.error_at_key("tools", "a sub-agent cannot start others"));
                }
                Some(tool) => *name = tool.name().into(),
                // This is a tool of an MCP server, which may not be running at the moment.
                None if name.contains("__") => {}
                None => return Err(file.error_at_key("tools", format!("there is no tool `{name}`"))),
            }
        }
        Ok(agent)
    }
}

/// Lists what needs the user's trust. An agent has no more rights than its parent, so only its choice of model does.
pub fn grants(root: &Path) -> Vec<String> {
    let files = Document::find(&root.join(IN_PROJECT), &["md"]).into_iter();
    files.filter_map(|(name, path)| Some(grant(&name, &Agent::of(&Document::read(&path).ok()?).ok()?.model?))).collect()
}

fn grant(name: &str, model: &str) -> String {
    format!("the agent {name:?} uses the model {model:?}")
}
