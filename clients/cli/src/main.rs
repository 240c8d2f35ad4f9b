//! The `vantage` command. Apart from `serve`, it is an ordinary client of the daemon's API.

mod acp;
mod actions;
mod agents;
mod approvals;
mod ask;
mod backup;
mod changes;
mod chat;
mod control;
mod doctor;
mod editor;
mod help;
mod history;
mod jobs;
mod json;
mod keyboard;
mod learn;
mod location;
mod lsp;
mod manual;
mod mcp;
mod models;
mod monitor;
mod review;
mod search;
mod secrets;
mod servers;
mod sessions;
mod short_ids;
mod skills;
mod terminal;
mod threads;
mod trust;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tokio::runtime::Builder;
use vantage_config::Paths;
use vantage_connection::{client, launch};
use vantage_protocol::{ErrorCode, Problem};
use vantage_server::Listen;

/// An AI review, learning and coding assistant. With no command, it opens the chat in this terminal
#[derive(Parser)]
#[command(version, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    chat: chat::Chat,
}

#[derive(Subcommand)]
enum Command {
    /// Ask about the project in the current folder. Piped text becomes context
    Ask(ask::Ask),
    /// Print the plan that waits for approval, or approve it
    Plan(ask::plan::Plan),
    /// List this project's background jobs, show the output of one, or stop one
    Jobs(jobs::Jobs),
    #[command(flatten)]
    Changes(changes::Command),
    #[command(flatten)]
    Learn(learn::Command),
    /// Review a diff, by default the working tree's
    Review(Box<review::Review>),
    /// List this project's questions, change requests and notes, answer them, or send the requests to a model
    Threads(threads::Threads),
    /// Show the prompt that led a model to write a line, or ask about that line
    Blame(threads::blame::Blame),
    /// Search this project's code by a name, a question or a bug report. No model is used
    Search(search::Search),
    /// List the tool calls that wait for approval, or answer one
    Approvals(approvals::Approvals),
    /// Show what this project's settings would be allowed to do, and trust them
    Trust(trust::Trust),
    /// List the secrets that were masked for models, or let one through
    Secrets(secrets::Secrets),
    #[command(flatten)]
    Models(models::Command),
    /// List, import or erase the prompt history
    #[command(subcommand)]
    History(history::History),
    /// Print this project's files as they change
    Monitor(monitor::Monitor),
    /// List skills, or install the skills that let other agents hand work to Vantage
    #[command(subcommand)]
    Skills(skills::Skills),
    /// List the actions that `vantage ask /name` runs
    Actions(actions::Actions),
    /// List, search and manage conversations, show the board, or apply a worktree
    Sessions(sessions::Sessions),
    /// Show the MCP servers, or log in to one
    Servers(servers::Servers),
    /// Show the external agents that can be used in place of a model, or log in to one
    Agents(agents::Agents),
    /// Serve MCP on stdio, so that another agent can work with your editor
    Mcp(mcp::Mcp),
    /// Serve ACP on stdio, so that another editor can use Vantage
    Acp(acp::Acp),
    /// Serve LSP on stdio, so that any editor shows findings, threads and hunks
    Lsp(lsp::Lsp),
    /// Check the settings, keys, socket, database and watch limits, and say how to fix each problem
    Doctor(doctor::Doctor),
    /// Back up the database, even while the daemon runs
    Backup(backup::Backup),
    /// Print the model that a run would use. Exits with 3 if there is none
    Check,
    /// Say whether the daemon is running. Exits with 3 if it is not
    Status,
    /// Start the daemon if it is not running, and print the path of its socket
    Start {
        /// Wait until an outdated daemon has no runs, and replace it
        #[arg(long, hide = true)]
        when_idle: bool,
    },
    /// Stop the daemon. Active runs are interrupted, and keep their text
    Stop,
    /// Run the daemon in the foreground
    Serve {
        /// Also listen on TCP, such as 127.0.0.1:7433. Requests need the token in the file `token` beside the socket
        #[arg(long, value_name = "ADDR")]
        listen: Option<String>,
        /// Another host name that TCP clients may use, such as a proxy's. May be repeated
        #[arg(long, value_name = "NAME", requires = "listen")]
        allow_host: Vec<String>,
        /// Detach from the terminal's session. Clients pass this when they start the daemon
        #[arg(long, hide = true)]
        detach: bool,
    },
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    #[command(hide = true)]
    Manual { folder: PathBuf },
}

fn command_line() -> clap::Command {
    help::grouped(Cli::command())
}

fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&command_line().get_matches()).unwrap_or_else(|error| error.exit());
    // The daemon also runs on one thread. It mostly waits, and passing a delta to another thread costs more than
    // relaying it. Database and file system work run on their own threads.
    let runtime = Builder::new_current_thread().enable_all().build();
    let outcome = runtime.and_then(|runtime| {
        let outcome = runtime.block_on(run(cli, Paths::from_env()?));
        runtime.shutdown_background();
        Ok(outcome)
    });
    outcome.unwrap_or_else(|error| Err(ErrorCode::Internal.because(error.to_string()))).unwrap_or_else(|problem| {
        terminal::print_stderr(&problem.detail);
        ExitCode::FAILURE
    })
}

async fn run(Cli { command, chat }: Cli, paths: Paths) -> Result<ExitCode, Problem> {
    let Some(command) = command else { return chat.run(paths, command_line).await };
    match command {
        Command::Ask(ask) => ask.run(&paths).await,
        Command::Plan(plan) => plan.run(&paths).await,
        Command::Jobs(jobs) => jobs.run(&paths).await,
        Command::Changes(command) => command.run(&paths).await,
        Command::Learn(command) => command.run(&paths).await,
        Command::Search(search) => search.run(&paths).await,
        Command::Approvals(approvals) => approvals.run(&paths).await,
        Command::Trust(trust) => trust.run(&paths).await,
        Command::Secrets(secrets) => secrets.run(&paths).await,
        Command::Models(command) => command.run(&paths).await,
        Command::History(history) => history.run(&paths).await,
        Command::Monitor(monitor) => monitor.run(&paths).await,
        Command::Skills(skills) => skills.run(&paths).await,
        Command::Review(review) => review.run(&paths).await,
        Command::Threads(threads) => threads.run(&paths).await,
        Command::Blame(blame) => blame.run(&paths).await,
        Command::Actions(actions) => actions.run(&paths).await,
        Command::Sessions(sessions) => sessions.run(&paths).await,
        Command::Servers(servers) => servers.run(&paths).await,
        Command::Agents(agents) => agents.run(&paths).await,
        Command::Mcp(mcp) => mcp.run(&paths).await,
        Command::Acp(acp) => acp.run(&paths).await,
        Command::Lsp(lsp) => lsp.run(&paths).await,
        Command::Doctor(doctor) => doctor.run(&paths).await,
        Command::Backup(backup) => backup.run(&paths).await,
        Command::Check => control::check(&paths).await,
        Command::Status => control::status(&paths).await,
        Command::Start { when_idle: false } => control::start(&paths).await,
        Command::Start { when_idle: true } => control::start_when_idle(&paths).await,
        Command::Stop => control::stop(&paths).await,
        Command::Serve { listen, allow_host, detach } => {
            control::serve(paths, detach, listen.map(|address| Listen { address, hosts: allow_host })).await
        }
        Command::Completions { shell } => Ok(manual::completions(shell, Cli::command())),
        Command::Manual { folder } => manual::man_pages(&folder, Cli::command()),
    }
}
