//! `vantage agents`: lists and manages the external agents that can be used in place of a model.

use std::process::ExitCode;

use clap::Subcommand;
use reqwest::RequestBuilder;
use vantage_config::{ACP, Paths};
use vantage_protocol::{
    AgentLogin, AgentOptions, AgentSessions, ErrorCode, OutsideAgent, OutsideAgents, Problem, Session,
};

use crate::client::{Client, fetch, local_setup, segment};
use crate::terminal::{one_line, print_line, print_stderr, table};
use crate::{json, launch};

#[derive(clap::Args)]
pub struct Agents {
    /// Print each agent, option or session as a line of JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Log in to an agent
    Login {
        agent: String,
        /// The login method. Required if the agent has several
        method: Option<String>,
    },
    /// Show an agent's modes, models and other options, or change one for a conversation
    Options {
        agent: String,
        #[arg(requires_all = ["value", "session"])]
        option: Option<String>,
        value: Option<String>,
        #[arg(long, value_name = "ID")]
        session: Option<String>,
    },
    /// List the sessions that an agent has stored for this workspace
    Sessions { agent: String },
    /// Load one of an agent's sessions, and print the id to give to `vantage ask --session`
    Load { agent: String, id: String },
}

impl Agents {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        match self.command {
            None if self.json => json::print_each(&list(&client).await?),
            None => table(&list(&client).await?.iter().map(|item| (&*item.model, &*item.summary)).collect::<Vec<_>>()),
            Some(Command::Login { agent, method }) => return log_in(&client, &agent, method).await,
            Some(Command::Options { agent, option, value, session }) => {
                let query = [("session", session), ("option", option), ("value", value)];
                let AgentOptions { items } = fetch(agent_request(&client, &agent, "options")?.query(&query)).await?;
                for option in items {
                    if self.json {
                        json::print(&option);
                        continue;
                    }
                    print_line(&one_line(&format!("{} ({})", option.id, option.name)));
                    for choice in option.choices {
                        let mark = if choice.id == option.current { '*' } else { ' ' };
                        print_line(&one_line(&format!(
                            "{mark} {}  {}",
                            choice.id,
                            choice.description.unwrap_or(choice.name)
                        )));
                    }
                }
            }
            Some(Command::Sessions { agent }) => {
                let AgentSessions { items } = fetch(agent_request(&client, &agent, "sessions")?).await?;
                for session in items {
                    if self.json {
                        json::print(&session);
                        continue;
                    }
                    let fields = [Some(session.id), session.updated_at, session.title];
                    print_line(&one_line(&fields.into_iter().flatten().collect::<Vec<_>>().join("  ")));
                }
            }
            Some(Command::Load { agent, id }) => {
                let session: Session =
                    fetch(agent_request(&client, &agent, &format!("sessions/{}/load", segment(&id)))?).await?;
                print_line(session.id.as_str());
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub async fn list(client: &Client) -> Result<Vec<OutsideAgent>, Problem> {
    fetch(client.post("/v1/agents", &local_setup()?)).await.map(|OutsideAgents { items }| items)
}

/// Builds a request to one of an agent's routes. `agent` may also be written as a model, such as `acp/opencode`.
fn agent_request(client: &Client, agent: &str, route: &str) -> Result<RequestBuilder, Problem> {
    let name = agent.strip_prefix(&format!("{ACP}/")).unwrap_or(agent);
    Ok(client.post(&format!("/v1/agents/{}/{route}", segment(name)), &local_setup()?))
}

async fn log_in(client: &Client, agent: &str, method: Option<String>) -> Result<ExitCode, Problem> {
    match fetch(agent_request(client, agent, "login")?.query(&[("method", method)])).await? {
        AgentLogin::Done { note } => {
            print_stderr(format!("{agent} has accepted the login. {}", note.unwrap_or_default()).trim_end());
            Ok(ExitCode::SUCCESS)
        }
        AgentLogin::Choose { methods } => {
            table(
                &methods
                    .iter()
                    .map(|item| (&*item.id, item.description.as_deref().unwrap_or(&item.name)))
                    .collect::<Vec<_>>(),
            );
            Err(ErrorCode::InvalidRequest.because(format!("Name one of these: `vantage agents login {agent} METHOD`.")))
        }
        AgentLogin::Terminal { command, env } => {
            let status = tokio::process::Command::new(&command[0]).args(&command[1..]).envs(env).status().await;
            let status = status
                .map_err(|error| ErrorCode::PeerFailed.because(format!("Cannot run `{}`: {error}.", command[0])))?;
            Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
        }
    }
}
