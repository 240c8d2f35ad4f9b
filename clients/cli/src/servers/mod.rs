//! `vantage servers`: shows and manages MCP servers.

use std::process::ExitCode;

use clap::{Args, Subcommand};
use futures::StreamExt;
use reqwest::RequestBuilder;
use vantage_config::Paths;
use vantage_protocol::{
    Check, Env, ErrorCode, LoggedOut, McpItem, McpLoginStep, McpOffer, McpServer, McpServers, Problem,
};

use crate::client::{current_folder, events, fetch, segment};
use crate::terminal::{one_line, print_line};
use crate::{json, launch};

#[derive(Args)]
pub struct Servers {
    /// Print each server as a line of JSON. With `show`, print what the server offers
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Start a server, and list its tools, prompts and resources
    Show { server: String },
    /// Restart a server
    Restart { server: String },
    /// Sign in to a server, in a browser
    Login { server: String },
    /// Forget the login to a server
    Logout { server: String },
}

impl Servers {
    pub async fn run(self, paths: &Paths) -> Result<ExitCode, Problem> {
        let client = launch::connect(paths).await?;
        let check = Check { workspace: Some(current_folder()?.into()), env: Some(Env::current()), ..Check::default() };
        let server_request =
            |server: String, action: &str| client.post(&format!("/v1/mcp/{}{action}", segment(&server)), &check);
        match self.action {
            None => match fetch::<McpServers>(client.post("/v1/mcp", &check)).await?.items.as_slice() {
                servers if self.json => json::print_each(servers),
                [] => print_line(&format!(
                    "No MCP server is declared. Add an [mcp.NAME] to {}.",
                    paths.config_file().display()
                )),
                servers => list(servers),
            },
            Some(Action::Show { server }) if self.json => {
                json::print(&fetch::<McpOffer>(server_request(server, "")).await?)
            }
            Some(Action::Restart { server }) if self.json => {
                json::print(&fetch::<McpServer>(server_request(server, "/restart")).await?)
            }
            Some(Action::Show { server }) => show(fetch(server_request(server, "")).await?),
            Some(Action::Restart { server }) => list(&[fetch(server_request(server, "/restart")).await?]),
            Some(Action::Login { server }) => log_in(server_request(server, "/login")).await?,
            Some(Action::Logout { server }) => {
                print_line(&fetch::<LoggedOut>(server_request(server, "/logout")).await?.message)
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn list(servers: &[McpServer]) {
    let width = servers.iter().map(|server| server.name.chars().count()).max().unwrap_or(0);
    for McpServer { name, detail, stderr, .. } in servers {
        print_line(&one_line(&format!("{name:width$}  {detail}")));
        stderr.iter().for_each(|line| print_line(&format!("{:width$}  | {line}", "")));
    }
}

fn show(McpOffer { tools, prompts, resources }: McpOffer) {
    for (heading, items) in [("Tools", tools), ("Prompts", prompts), ("Resources", resources)] {
        let Some(width) = items.iter().map(|item| item.name.chars().count()).max() else { continue };
        print_line(heading);
        for McpItem { name, description } in items {
            print_line(one_line(&format!("  {name:width$}  {description}")).trim_end());
        }
    }
}

async fn log_in(request: RequestBuilder) -> Result<(), Problem> {
    let mut steps = events(request).await?;
    loop {
        match steps.next().await {
            Some(McpLoginStep::Open { url }) => print_line(&format!("In a browser on this machine, open\n{url}")),
            Some(McpLoginStep::Done { message }) => {
                print_line(&message);
                return Ok(());
            }
            Some(McpLoginStep::Failed { error }) => return Err(error),
            None => return Err(ErrorCode::DaemonUnavailable.because("The daemon stopped during the login. Try again.")),
        }
    }
}
