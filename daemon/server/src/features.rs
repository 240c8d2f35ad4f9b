//! Builds the daemon's features, and hands them to the agent and to the routes.

use std::sync::Arc;

use axum::extract::FromRef;
use vantage_agent::{Agent, Features, Preprocessor};
use vantage_commands::actions::Actions;
use vantage_config::Paths;
use vantage_external::acp::Agents;
use vantage_external::forks::Forks;
use vantage_history::History;
use vantage_instructions::Instructions;
use vantage_instructions::references::Mentions;
use vantage_mcp_client::Servers;
use vantage_mcp_server::GuestState;
use vantage_protocol::Problem;
use vantage_tools::Shells;
use vantage_tools::tasks::{self, Tasks};
use vantage_workspace::FileFinder;

/// The agent, and the features whose own state the routes use.
#[derive(Clone)]
pub struct AppState {
    pub agent: Arc<Agent>,
    pub mcp_servers: Arc<Servers>,
    pub outside_agents: Arc<Agents>,
    pub forks: Arc<Forks>,
    pub history: Arc<History>,
    pub guests: Arc<GuestState>,
    pub shells: Arc<Shells>,
    pub file_finder: Arc<FileFinder>,
}

impl AppState {
    pub async fn open(paths: Paths, filter: Arc<vantage_secrets::Filter>) -> Result<Self, Problem> {
        let mcp_servers = Arc::<Servers>::default();
        let outside_agents = Arc::<Agents>::default();
        let forks = Arc::<Forks>::default();
        let history = Arc::<History>::default();
        let actions = Arc::<Actions>::default();
        let shells = Arc::<Shells>::default();

        let mut commands = vantage_commands::all();
        commands.push(tasks::compact_command());
        commands.extend([vantage_tools::shell_command(), vantage_tools::check_command()]);
        let mut toolbox = vantage_tools::toolbox(shells.clone());
        let more_tools = tasks::tools()
            .into_iter()
            .chain([vantage_instructions::skill_tool(), vantage_history::tool(history.clone())]);
        toolbox.built_in.extend(more_tools.map(Arc::new));
        let apply_action: Arc<dyn Preprocessor> = actions.clone();
        #[cfg(debug_assertions)]
        let apply_action = Arc::new(crate::panics::PanicOnRequest(apply_action));

        let features = Features {
            commands,
            toolbox,
            mcp_mentions: mcp_servers.clone(),
            actions: apply_action,
            forks: forks.clone(),
            mentions: Arc::new(Mentions),
            mcp_tools: mcp_servers.clone(),
            outside_agents: outside_agents.clone(),
            instructions_for_files: vantage_instructions::for_files,
            removed_instructions: vantage_instructions::removed,
            history: history.clone(),
            hook_runner: shells.clone(),
            extensions: vec![
                mcp_servers.clone(),
                actions,
                forks.clone(),
                Arc::<Instructions>::default(),
                Arc::<Tasks>::default(),
                history.clone(),
                outside_agents.clone(),
                shells.clone(),
            ],
        };
        let agent = Agent::open(paths, features, filter).await?;
        vantage_commands::threads::recover(&agent).await?;
        Ok(Self {
            agent,
            mcp_servers,
            outside_agents,
            forks,
            history,
            guests: Arc::default(),
            shells,
            file_finder: Arc::default(),
        })
    }
}

impl FromRef<AppState> for Arc<Agent> {
    fn from_ref(state: &AppState) -> Self {
        state.agent.clone()
    }
}
