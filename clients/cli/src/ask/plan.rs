//! `vantage plan`: prints the plan that waits for approval, or approves it and follows the work.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Subcommand};
use vantage_config::Paths;
use vantage_protocol::{ApprovalMode, Env, ErrorCode, NewRun, Problem, ProposedPlan};

use super::follow::Output;
use super::{approval_mode, latest_chat, submit_and_follow};
use crate::client::{fetch, session_route};
use crate::terminal::print_markdown;
use crate::{json, launch};

#[derive(Args)]
pub struct Plan {
    /// The conversation. By default, this project's latest chat
    #[arg(long, short, value_name = "ID", global = true)]
    session: Option<String>,
    /// Print the plan as JSON. With `approve`, print the run's events, one on each line
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Approve the plan, and start the work
    Approve {
        /// Edit the plan in $VISUAL or $EDITOR first
        #[arg(long, short, conflicts_with = "file")]
        edit: bool,
        /// What tools may do without asking: ask (read), edits or auto
        #[arg(long, value_name = "MODE", value_parser = approval_mode)]
        approval: Option<ApprovalMode>,
        /// A file with your version of the plan
        file: Option<PathBuf>,
    },
}

impl Plan {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        let session = match self.session {
            Some(session) => session,
            None => latest_chat(&client).await?,
        };
        let route = session_route(&session, "/plan");
        let plan: ProposedPlan = fetch(client.get(&route)).await?;
        let Some(Action::Approve { edit, approval, file }) = self.action else {
            if self.json {
                json::print(&plan)
            } else {
                print_markdown(&plan.text)
            }
            return Ok(ExitCode::SUCCESS);
        };
        let prompt = match file {
            Some(file) => read(&file)?,
            None if edit => edited(&plan.text)?,
            None => plan.text,
        };
        let request = NewRun { prompt, approval, env: Some(Env::current()), ..NewRun::default() };
        submit_and_follow(
            &client,
            client.post(&route, &request),
            if self.json { Output::Events } else { Output::Answer },
        )
        .await
    }
}

fn edited(text: &str) -> Result<String, Problem> {
    let not_approved =
        |cause: String| ErrorCode::InvalidRequest.because(format!("The plan was not approved: {cause}."));
    let edited = vantage_tui::external_editor::edit(text).map_err(not_approved)?;
    if edited.trim().is_empty() { Err(not_approved("the file is empty".into())) } else { Ok(edited) }
}

fn read(file: &Path) -> Result<String, Problem> {
    let refuse = |cause: String| {
        ErrorCode::InvalidRequest.because(format!("The plan was not approved: {}: {cause}.", file.display()))
    };
    let text = std::fs::read_to_string(file).map_err(|error| refuse(error.to_string()))?;
    if text.trim_start_matches('\u{feff}').trim().is_empty() {
        Err(refuse("the file is empty".into()))
    } else {
        Ok(text)
    }
}
