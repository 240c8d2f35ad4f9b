//! `vantage trust`: shows the project's settings that need trust, and grants or revokes it.

use std::process::ExitCode;

use clap::Args;
use reqwest::Method;
use vantage_config::Paths;
use vantage_protocol::{GrantTrust, Problem};

use crate::client::{current_folder, fetch, send};
use crate::keyboard::Keyboard;
use crate::launch;
use crate::terminal::{print_line, print_stderr};

#[derive(Args)]
pub struct Trust {
    /// Trust the settings without asking
    #[arg(long, short)]
    yes: bool,
    /// Withdraw all trust in this project, and forget the rules that "always" saved for it
    #[arg(long, conflicts_with = "yes")]
    revoke: bool,
    /// Only print the settings and whether they are trusted, as JSON
    #[arg(long, conflicts_with_all = ["yes", "revoke"])]
    json: bool,
}

impl Trust {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        let query = [("workspace", current_folder()?)];
        let method = if self.revoke { Method::DELETE } else { Method::GET };
        let trust: vantage_protocol::Trust = fetch(client.request(method, "/v1/trust").query(&query)).await?;
        if self.json {
            crate::json::print(&trust);
            return Ok(ExitCode::SUCCESS);
        }
        list("Saved by \"always\":", &trust.saved_rules);
        let Some(digest) = trust.digest else {
            print_line("This project has no settings that need trust.");
            return Ok(ExitCode::SUCCESS);
        };
        let state = if trust.trusted { "Trusted" } else { "With no effect until you trust them" };
        list(&format!("{state}, from {} and the project's other files:", trust.config_file.display()), &trust.grants);
        if trust.trusted || self.revoke {
            return Ok(ExitCode::SUCCESS);
        }
        if !self.yes && !confirmed().await {
            print_stderr("Not trusted. `vantage trust --yes` trusts them.");
            return Ok(ExitCode::FAILURE);
        }
        send(client.post("/v1/trust", &GrantTrust { digest }).query(&query)).await?;
        print_line("Trusted, until they change.");
        Ok(ExitCode::SUCCESS)
    }
}

fn list(heading: &str, lines: &[String]) {
    if !lines.is_empty() {
        print_line(&format!("{heading}\n  {}", lines.join("\n  ")));
    }
}

async fn confirmed() -> bool {
    let Some(mut keyboard) = Keyboard::open() else { return false };
    keyboard.ask("They can run commands and send your code elsewhere. Trust them? [y/N]");
    keyboard.line().await.is_some_and(|line| ["y", "yes"].contains(&&*line.trim().to_lowercase()))
}
